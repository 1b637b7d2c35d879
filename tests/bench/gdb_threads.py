"""Times `info omp threads` against `thread apply all bt`, in GDB attached to a large team.

Usage: gdb_threads.py [TEAM-SIZE...]

Each figure is the median of several fresh GDBs, in which that command is the first to run: it pays
for opening the runtime and for every symbol and unwind table that it needs.  GOMPD_TEST_GDB
names another GDB.
"""

import os
import re
import statistics
import sys

from harness import Target, compile_program, products, run
from harness.table import Table

SIZES = (128, 256, 512, 1024)
RUNS = 3

TIMED = ("python import time; start = time.perf_counter(); "
         "text = gdb.execute({!r}, to_string=True); "
         "print('TOOK', time.perf_counter() - start, text.count({!r}))")


def timed(pid, command, word, expected):
    """The seconds that `command` takes in a fresh GDB."""
    step = TIMED.format(command, word)
    output = run(os.environ.get("GOMPD_TEST_GDB", "gdb"), "-nx", "-batch", "-p", pid,
                 "-x", products.GDB_SCRIPT, "-ex", step).stdout
    took = re.search(rf"^TOOK (\S+) {expected}$", output, re.MULTILINE)
    assert took, output[-2000:]
    return float(took[1])


def measure(program, size):
    with Target(program, size, env={"OMP_WAIT_POLICY": "passive", "OMP_STACKSIZE": "256K"}) as team:
        runs = [(timed(team.pid, "info omp threads", " waiting ", size - 1),
                 timed(team.pid, "thread apply all bt", "\nThread ", size + 1))
                for _ in range(RUNS)]
    return [statistics.median(column) for column in zip(*runs)]


def main():
    program = compile_program("gdb/crowd.c", products.PROGRAMS / "gdb/settle.c")
    table = Table("Threads", "`info omp threads`", "`thread apply all bt`", "Ratio")
    for size in map(int, sys.argv[1:] or SIZES):
        first, backtraces = measure(program, size)
        table.row(f"{size:,}", f"{first:.3f} s", f"{backtraces:.3f} s", f"{first / backtraces:.1f}")


if __name__ == "__main__":
    main()
