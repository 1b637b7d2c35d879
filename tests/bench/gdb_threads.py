"""Times `info omp threads` against `thread apply all bt`, in GDB attached to a large team.

Usage: gdb_threads.py [TEAM-SIZE...]

Each figure is the median of several fresh GDBs, in which that command is the first to run: it pays
for opening the runtime and for every symbol and unwind table that it needs.  "Again" is a second
`info omp threads` in the same GDB.  GOMPD_TEST_GDB names another GDB.
"""

import os
import re
import statistics
import sys

from harness import Target, compile_program, products, run

SIZES = (64, 128, 256, 512, 1024)
RUNS = 3
TARGET_SIZE, TARGET_SECONDS, TARGET_RATIO = 512, 1.0, 2.0

TIMED = ("python import time; start = time.perf_counter(); "
         "text = gdb.execute({!r}, to_string=True); "
         "print('TOOK', time.perf_counter() - start, text.count({!r}))")


def timed(pid, command, word, expected):
    """The seconds that two runs of `command` take in a fresh GDB."""
    step = TIMED.format(command, word)
    output = run(os.environ.get("GOMPD_TEST_GDB", "gdb"), "-nx", "-batch", "-p", pid,
                 "-x", products.GDB_SCRIPT, "-ex", step, "-ex", step).stdout
    results = re.findall(r"^TOOK (\S+) (\d+)", output, re.MULTILINE)
    assert [int(count) for _, count in results] == [expected] * 2, output[-2000:]
    return [float(seconds) for seconds, _ in results]


def measure(program, size):
    with Target(program, size, env={"OMP_WAIT_POLICY": "passive", "OMP_STACKSIZE": "256K"}) as team:
        runs = [timed(team.pid, "info omp threads", " waiting ", size - 1)
                + timed(team.pid, "thread apply all bt", "\nThread ", size + 1)[:1]
                for _ in range(RUNS)]
    return [statistics.median(column) for column in zip(*runs)]


def main():
    program = compile_program("gdb/crowd.c", products.PROGRAMS / "gdb/settle.c")
    met = True
    print("threads  info omp threads  again    thread apply all bt  ratio  per thread")
    for size in map(int, sys.argv[1:] or SIZES):
        first, again, backtraces = measure(program, size)
        print(f"{size:7}  {first:14.3f} s  {again:.3f} s  {backtraces:17.3f} s  "
              f"{first / backtraces:5.2f}  {again / size * 1e3:7.3f} ms", flush=True)
        if size == TARGET_SIZE:
            met = first < TARGET_SECONDS and first < TARGET_RATIO * backtraces
    if not met:
        sys.exit(f"missed: {TARGET_SIZE} threads should take under {TARGET_SECONDS} s and under "
                 f"{TARGET_RATIO} times `thread apply all bt`")


if __name__ == "__main__":
    main()
