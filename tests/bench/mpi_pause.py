"""How long ompstack stops a rank that has 1,000 pending requests.

Usage: ./dev bench mpi_pause [MPI...]

An MPI is a name in harness/mpi.py, such as OPEN_MPI_5; the default is Debian's Open MPI.
"""

import statistics
import sys

from harness import mpi, report, wait_for_report
from harness.table import Table

REPEATS = 11
REQUESTS = 1000


def main() -> None:
    table = Table("MPI", "Median pause", "Longest")
    for name in sys.argv[1:] or ["OPEN_MPI"]:
        with getattr(mpi, name).play("many_requests") as job:
            library = wait_for_report(job.ranks[0], lambda process: len(
                process["mpi"]["receives"] or ()) == REQUESTS)["mpi"]["library"]
            pauses = [report(job.ranks[0])["pause_ms"] for _ in range(REPEATS)]
        table.row(library, f"{statistics.median(pauses):.1f} ms", f"{max(pauses):.1f} ms")


if __name__ == "__main__":
    main()
