"""What `ompstack run` adds to each MPI call, against a library whose calls do nothing."""

from harness import compile_program, products, run
from harness.mpi import stand_in_flags
from harness.table import Table

LEVELS = {"MPI_THREAD_SINGLE": 0, "MPI_THREAD_MULTIPLE": 3}


def times(*command):
    lines = run(*command).stdout.splitlines()
    return {line.partition(" ")[2]: float(line.partition(" ")[0]) for line in lines}


def main():
    program = compile_program("mpi/caller.c", *stand_in_flags(), openmp=False)
    runs = [(times(program, "time", level),
             times(products.OMPSTACK, "run", "--", program, "time", level))
            for level in LEVELS.values()]
    table = Table("Calls", *(f"Added to each, `{name}`" for name in LEVELS))
    for calls in runs[0][0]:
        table.row(calls, *(f"{recorded[calls] - alone[calls]:.0f} ns" for alone, recorded in runs))


if __name__ == "__main__":
    main()
