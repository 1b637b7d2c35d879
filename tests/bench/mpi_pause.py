"""How long ompstack stops a rank that has 1,000 pending requests.  The goal is under 10 ms.

Usage: ./dev bench mpi_pause [MPI...]

An MPI is a name in harness/mpi.py, such as OPEN_MPI_5; the default is Debian's Open MPI.
"""

import statistics
import sys

from harness import mpi, report, wait_for_report

REPEATS = 11
REQUESTS = 1000


def main() -> None:
    print(f"{'':16} median ms  most ms")
    for name in sys.argv[1:] or ["OPEN_MPI"]:
        with getattr(mpi, name).play("many_requests") as job:
            library = wait_for_report(job.ranks[0], lambda process: len(
                process["mpi"]["receives"] or ()) == REQUESTS)["mpi"]["library"]
            pauses = [report(job.ranks[0])["pause_ms"] for _ in range(REPEATS)]
        print(f"{library:16} {statistics.median(pauses):9.1f} {max(pauses):8.1f}", flush=True)


if __name__ == "__main__":
    main()
