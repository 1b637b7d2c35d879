#!/usr/bin/python3
"""Stops healthy, busy programs at random moments, and fails if a report calls one stuck.

usage: PYTHONPATH=tests tests/live/findings/soak.py [STOPS [SEED]]
"""

import itertools
import json
import random
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from finding_check import HANG_FINDINGS

from harness import Target, compile_program, ompstack

# The wait policy, the number of threads that start regions, and whether the agent is loaded.
SETTINGS = list(itertools.product((None, "active", "passive"), (1, 2), (False, True)))
STOPS_PER_PROGRAM = 100
NICENESS = 8


def complaint(process):
    """What is wrong with the report of a healthy program, or None."""
    kinds = {finding["kind"] for finding in process["findings"]} & HANG_FINDINGS
    allowed = ("running", "idle") if process["complete"] else ("running", "idle", "unknown")
    if process["verdict"] not in allowed or kinds:
        return f"{process['verdict']} {sorted(kinds)}: {process['summary']}"
    return None


def looks(seed, stops, policy, drivers, agent):
    """Yields reports of one busy program."""
    chance = random.Random(seed)
    env = {"OMP_WAIT_POLICY": policy, "OMP_CANCELLATION": "true", "OMP_MAX_ACTIVE_LEVELS": 3}
    with Target(compile_program("findings/busy.c"), seed, drivers, env=env, agent=agent) as target:
        # The program's threads would otherwise take most of the time.
        with suppress(OSError):
            Path(f"/proc/{target.pid}/autogroup").write_text(str(NICENESS))
        for _ in range(stops):
            time.sleep(chance.uniform(0, 0.002))
            yield json.loads(ompstack("--json", target.pid, status=(0, 1)).stdout)["processes"][0]


def main(stops=10000, seed=1):
    verdicts, states, warnings = Counter(), Counter(), Counter()
    faults = 0
    for number, settings in enumerate(itertools.cycle(SETTINGS), seed):
        left = stops - sum(verdicts.values())
        if not left:
            break
        for process in looks(number, min(left, STOPS_PER_PROGRAM), *settings):
            verdicts[process["verdict"]] += 1
            states.update(thread["state"] for thread in process["threads"])
            warnings.update(process["warnings"])
            if complaint(process):
                faults += 1
                print(f"seed {number}, {settings}: {complaint(process)}", flush=True)
                print(json.dumps(process), file=sys.stderr, flush=True)
        print(f"{sum(verdicts.values())} stops, {faults} wrong", flush=True)
    print(f"verdicts: {dict(verdicts)}\nthread states: {dict(states)}\nwarnings: {dict(warnings)}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
