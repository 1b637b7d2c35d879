#!/usr/bin/python3
"""Stops healthy, busy programs at random moments, and fails if a report calls one stuck.

usage: PYTHONPATH=tests tests/live/findings/soak.py [--libraries] [STOPS [SEED]]

The programs use every OpenMP construct, or with --libraries every wait of the C, C++ and Fortran
libraries.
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
# Whether the program is the Fortran one, and whether the agent is loaded.
LIBRARY_SETTINGS = [(False, False), (False, True), (False, False), (False, True), (True, False)]
STOPS_PER_PROGRAM = 100
NICENESS = 8


def complaint(process):
    """What is wrong with the report of a healthy program, or None."""
    kinds = {finding["kind"] for finding in process["findings"]} & HANG_FINDINGS
    allowed = ("running", "idle") if process["complete"] else ("running", "idle", "unknown")
    if process["verdict"] not in allowed or kinds:
        return f"{process['verdict']} {sorted(kinds)}: {process['summary']}"
    return None


def look_at(program, args, env, agent, seed, stops):
    chance = random.Random(seed)
    with Target(program, *args, env=env, agent=agent) as target:
        # The program's threads would otherwise take most of the time.
        with suppress(OSError):
            Path(f"/proc/{target.pid}/autogroup").write_text(str(NICENESS))
        for _ in range(stops):
            time.sleep(chance.uniform(0, 0.002))
            yield json.loads(ompstack("--json", target.pid, status=(0, 1)).stdout)["processes"][0]


def looks(seed, stops, policy, drivers, agent):
    """Yields reports of one program that is busy with OpenMP's constructs."""
    env = {"OMP_WAIT_POLICY": policy, "OMP_CANCELLATION": "true", "OMP_MAX_ACTIVE_LEVELS": 3}
    return look_at(compile_program("findings/busy.c"), (seed, drivers), env, agent, seed, stops)


def library_looks(seed, stops, is_fortran, agent):
    """The same for one that is busy with libraries' waits."""
    if is_fortran:
        program, args = compile_program("findings/units.f90", "-O2"), ["busy"]
    else:
        program, args = compile_program("findings/busy_waits.cc", "-std=c++20"), [seed]
    env = {"OMP_WAIT_POLICY": "passive", "MALLOC_ARENA_MAX": 1}
    return look_at(program, args, env, agent, seed, stops)


def main(stops=10000, seed=1, libraries=False):
    verdicts, states, waits, warnings = Counter(), Counter(), Counter(), Counter()
    faults = 0
    source, each_setting = (library_looks, LIBRARY_SETTINGS) if libraries else (looks, SETTINGS)
    for number, settings in enumerate(itertools.cycle(each_setting), seed):
        left = stops - sum(verdicts.values())
        if not left:
            break
        for process in source(number, min(left, STOPS_PER_PROGRAM), *settings):
            verdicts[process["verdict"]] += 1
            states.update(thread["state"] for thread in process["threads"])
            waits.update(thread["wait"]["kind"] for thread in process["threads"] if thread["wait"])
            warnings.update(process["warnings"])
            if complaint(process):
                faults += 1
                print(f"seed {number}, {settings}: {complaint(process)}", flush=True)
                print(json.dumps(process), file=sys.stderr, flush=True)
        print(f"{sum(verdicts.values())} stops, {faults} wrong", flush=True)
    print(f"verdicts: {dict(verdicts)}\nthread states: {dict(states)}")
    print(f"waits: {dict(waits)}\nwarnings: {dict(warnings)}")
    return 1 if faults else 0


if __name__ == "__main__":
    numbers = [int(word) for word in sys.argv[1:] if word != "--libraries"]
    sys.exit(main(*numbers, libraries="--libraries" in sys.argv))
