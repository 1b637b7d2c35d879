"""What `ompstack run` adds to each MPI call, against a library whose calls do nothing."""

import sys

from harness import compile_program, products, run
from harness.mpi import stand_in_flags

TARGET_NS = 20
LEVELS = {"MPI_THREAD_SINGLE": 0, "MPI_THREAD_MULTIPLE": 3}


def times(*command):
    lines = run(*command).stdout.splitlines()
    return {line.partition(" ")[2]: float(line.partition(" ")[0]) for line in lines}


def main():
    program = compile_program("mpi/caller.c", *stand_in_flags(), openmp=False)
    worst = 0
    for name, level in LEVELS.items():
        alone = times(program, "time", level)
        recorded = times(products.OMPSTACK, "run", "--", program, "time", level)
        for calls in alone:
            added = recorded[calls] - alone[calls]
            worst = max(worst, added)
            print(f"{name}: {calls}: {added:.1f} ns more for each call")
    if worst > TARGET_NS:
        sys.exit(f"a call takes over {TARGET_NS} ns more")


if __name__ == "__main__":
    main()
