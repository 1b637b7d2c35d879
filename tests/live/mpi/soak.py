"""Looks at ranks whose queues never rest, and fails on any answer that cannot be true.

Usage: PYTHONPATH=tests python3 tests/live/mpi/soak.py LOOKS [MPI...]

An MPI is a name in harness/mpi.py, such as OPEN_MPI_5; the default is Debian's Open MPI.
"""

import sys

from harness import mpi
from mpi_facts import check_churn, check_pingpong, look

for name in sys.argv[2:] or ["OPEN_MPI"]:
    for scene, check in (("pingpong", check_pingpong), ("churn", check_churn)):
        for level in ((), ("multiple",)):
            with getattr(mpi, name).play(scene, *level) as job:
                known = [check(process) for _ in range(int(sys.argv[1]))
                         for process in look(*job.ranks)]
            print(name, scene, *level, f"{len(known)} reports, {sum(known)} with queues")
