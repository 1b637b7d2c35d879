"""The time and memory that `ompstack merge` takes to judge an MPI job, by its number of ranks.

Each rank's report is a real one of Open MPI, with its own rank, pid, host, peers and counts.  In
the ring each waits in MPI_Recv for the next.  In the collective one is in MPI_Barrier and the
others in MPI_Allreduce, each at the step of recursive doubling at which it lacks that one's data.
"""

import argparse
import json
import tempfile
from pathlib import Path

from harness import mpi, ompstack, wait_until
from harness.table import Table
from merge import RANKS_A_HOST, measure


def real_ranks(scene):
    with mpi.OPEN_MPI.play(scene) as job:
        def hung():
            document = json.loads(ompstack("--json", *job.ranks).stdout)
            return document["job"]["verdict"] == "deadlock" and document["processes"]

        return wait_until(hung, "the job to hang")


def moved(process, rank, size, peer):
    """`process` as another rank, which waits for `peer` and has a channel to each partner."""
    facts = process["mpi"]
    world = {**facts["communicators"][0], "members": [{"first": 0, "count": size, "stride": 1}]}
    partners = [rank ^ 1 << bit for bit in range(size.bit_length()) if rank ^ 1 << bit < size]
    channel = {**facts["channels"][0], "sent": 1, "arrived": 1}
    receive = next(each for each in facts["receives"] if each["thread"])
    return {**process, "rank": rank, "host": f"node{rank // RANKS_A_HOST}", "mpi": {
        **facts, "rank": rank, "size": size, "communicators": [world, *facts["communicators"][1:]],
        "sends": [], "unexpected": [], "receives": [{**receive, "peer": peer, "local_peer": peer}],
        "channels": [{**channel, "peer": partner} for partner in partners]}}


def ring(real, rank, size):
    return moved(real[0], rank, size, (rank + 1) % size)


def collective(real, rank, size):
    if rank == 0:
        return moved(real[2], rank, size, 1)
    return moved(real[0], rank, size, rank ^ 1 << rank.bit_length() - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=10000)
    most = parser.parse_args().ranks
    table = Table("Ranks", "Waiting in a", "Time", "Memory")
    for make, scene, headline in ((ring, "recv_cycle", "wait for each other"),
                                  (collective, "collectives", "are in different collectives")):
        real = real_ranks(scene)
        for size in (most // 10, most // 2, most):
            with tempfile.TemporaryDirectory() as directory:
                names = [f"{rank}.json" for rank in range(size)]
                for rank, name in enumerate(names):
                    Path(directory, name).write_text(
                        json.dumps({"format": 1, "processes": [make(real, rank, size)]}))
                cost = measure(directory, *names)
                text = Path(directory, "merged").read_text()
            assert text.startswith(f"DEADLOCK: ranks 0-{size - 1} {headline}"), text
            table.row(f"{size:,}", make.__name__, *cost)


if __name__ == "__main__":
    main()
