"""The time and memory that `ompstack merge` takes, by the number of ranks and of states.

Each rank's file is the real report of a four-thread process, with its own rank, pid and host.
One rank is deadlocked.  The reference is Python's json module, which only parses the same files.
"""

import argparse
import json
import os
import re
import tempfile
import time
from pathlib import Path

from harness import Target, compile_program, ompstack, products, run
from harness.table import Table

RANKS_A_HOST = 64


def real_report(scene, size=4):
    program = compile_program("render/scenes.c")
    with Target(program, scene, size, env={"OMP_WAIT_POLICY": "passive"}) as target:
        target.wait_until_asleep()
        return ompstack("--json", target.pid).stdout


def write_job(directory, ranks, states, usual, odd):
    names = [f"{rank}.json" for rank in range(ranks)]
    for rank, name in enumerate(names):
        text = odd if rank == ranks // 2 else usual.replace('"linger"', f'"f{rank % (states - 1)}"')
        text = re.sub(r'"pid": \d+', f'"pid": {1000 + rank}', text, 1)
        text = re.sub(r'"rank": \w+', f'"rank": {rank}', text, 1)
        text = re.sub(r'"host": ".*"', f'"host": "node{rank // RANKS_A_HOST}"', text, 1)
        Path(directory, name).write_text(text)
    return names


def measure(directory, *args):
    """The cells for the time and the peak resident memory."""
    # A child of this process would begin with our peak: time(1) starts ompstack from a small one.
    usage = run("time", "-f", "%e %M", products.OMPSTACK, "merge", "-o", "merged", *args,
                cwd=directory).stderr
    elapsed, kilobytes = map(float, usage.split())
    return f"{elapsed:.2f} s", f"{kilobytes / 1024:.1f} MB"


def many_tasks(table, count):
    """One process with that many tasks, which must read back as they were written."""
    document = json.loads(real_report("tasks", 3))
    tasks = document["processes"][0]["tasks"]
    tasks += [{**tasks[-1], "id": number + 1} for number in range(len(tasks), count)]
    with tempfile.TemporaryDirectory() as directory:
        size = Path(directory, "tasks.json").write_text(json.dumps(document)) / 2**20
        cost = measure(directory, "--json", "tasks.json")
        with open(Path(directory, "merged")) as merged:
            last = f'    {json.dumps(tasks[-1])}],\n'
            assert last in merged
    table.row(f"1, with {count:,} tasks", "1", f"{size:.0f} MB", "JSON", *cost)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=10000)
    parser.add_argument("--tasks", type=int, default=1000000)
    options = parser.parse_args()
    most = options.ranks
    usual, odd = real_report("idle"), real_report("mismatch")
    table = Table("Ranks", "Distinct states", "Input", "Output", "Time", "Memory")
    for ranks, states, formats in ((most // 10, 2, ["text"]), (most, 2, ["text", "DOT", "JSON"]),
                                   (most, most // 10, ["text"])):
        with tempfile.TemporaryDirectory() as directory:
            names = write_job(directory, ranks, states, usual, odd)
            size = sum(os.path.getsize(Path(directory, name)) for name in names) / 2**20
            job = f"{ranks:,}", f"{states:,}", f"{size:.0f} MB"
            for name in formats:
                flags = [] if name == "text" else [f"--{name.lower()}"]
                table.row(*job, name, *measure(directory, *flags, *names))
                if name == "text":
                    totals, first = Path(directory, "merged").read_text().splitlines()[:2]
                    assert f"in {states} states" in totals and f"rank {ranks // 2} " in first
            if len(formats) > 1:
                began = time.perf_counter()
                for name in names:
                    json.loads(Path(directory, name).read_bytes())
                table.row(*job, "none: Python's `json` only parses",
                          f"{time.perf_counter() - began:.2f} s", "")
    many_tasks(table, options.tasks)


if __name__ == "__main__":
    main()
