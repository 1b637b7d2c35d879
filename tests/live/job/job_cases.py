"""The job's verdict on each scene of mpi/scenes.c."""

import json
from dataclasses import dataclass

from harness import ompstack, wait_until
from harness.ompstack import check_part

CYCLE, UNMATCHED = "mpi-wait-cycle", "mpi-unmatched-message"
MISMATCH = "mpi-collective-mismatch"
STUCK = ("crash", "deadlock", "stalled")


@dataclass(frozen=True)
class Hang:
    kind: str
    ranks: list
    evidence: tuple
    waiting_ranks: tuple = ()

    def is_in(self, job, verdict="deadlock"):
        findings = [(each["kind"], each["ranks"], tuple(each["waiting_ranks"]))
                    for each in job["findings"]]
        if (job["verdict"], findings) != (verdict, [(self.kind, self.ranks, self.waiting_ranks)]):
            return False
        text = "\n".join(job["findings"][0]["evidence"])
        return all(line in text for line in self.evidence)


HANGS = {
    "recv_cycle": Hang(CYCLE, [0, 1, 2], (
        "rank 2 is in MPI_Recv from rank 0, tag 7, on MPI_COMM_WORLD, in receive at scenes.c:",)),
    "send_send": Hang(CYCLE, [0, 1], ("rank 1 is in MPI_Send to rank 0, tag 5",)),
    "tag_mismatch": Hang(UNMATCHED, [0, 1], (
        "rank 0 is in MPI_Recv from rank 1, tag 7", "rank 1 sent it tag 8, which ",
        ", and is now in MPI_Finalize")),
    "any_source": Hang(CYCLE, [0, 1, 2], (
        "rank 0 is in MPI_Recv from any rank, any tag",
        "rank 2 is in MPI_Probe from rank 0, tag 4")),
    "collectives": Hang(MISMATCH, [0, 1, 2, 3], (
        "rank 2 is in MPI_Barrier on MPI_COMM_WORLD", "ranks 0, 1 and 3 are in MPI_Allreduce on")),
    "hybrid": Hang(CYCLE, [0, 1], (
        "thread 0 of rank 1 is in MPI_Recv from rank 0, tag 31",
        "in rank 1, thread 1 waits for the unnamed critical section", ", which thread 0 holds")),
    "not_polling": Hang("wait-cycle", [0], (
        "rank 1 is held up in MPI_Ssend to rank 0, tag 6",), (1,)),

    "sendrecv": Hang(UNMATCHED, [0, 1], ("rank 1 sent it tag 11", "rank 0 sent it tag 10")),
    "split": Hang(CYCLE, [0, 2], (
        "rank 0 is in MPI_Recv from rank 2, tag 20, on even",
        "rank 1 is held up in MPI_Barrier on odd"), (1, 3)),
    "intercomm": Hang(CYCLE, [0, 2], (
        "rank 0 is in MPI_Recv from rank 2, tag 25, on bridge",), (1,)),
    "wrong_communicator": Hang(UNMATCHED, [0, 1], ("rank 1 sent it tag 9 on copy",)),
    "waitall": Hang(CYCLE, [0, 1, 2], (
        "rank 0 is in MPI_Waitall for a message from rank 1, tag 51", "and for 1 other request")),
    "waitany": Hang(CYCLE, [0, 1, 2], ("rank 0 is in MPI_Waitany", "or for 1 other request")),
    "persistent": Hang(CYCLE, [0, 1], ("rank 0 is in MPI_Wait for a message from rank 1, tag 70",)),
    "ibarrier": Hang(CYCLE, [0, 1], ("rank 0 is in MPI_Wait for ", "rank 1 is in MPI_Recv")),
    "many_requests": Hang(UNMATCHED, [0, 1], ("and for 999 other requests", "in MPI_Finalize")),
    "skipped_barrier": Hang(MISMATCH, [0, 1, 2], (
        "ranks 0 and 2 are in MPI_Barrier", "rank 1 is in MPI_Finalize")),
    "different_roots": Hang(MISMATCH, [0, 1], ("in MPI_Bcast",)),
    "two_receivers": Hang(CYCLE, [0, 1], (
        "thread 1 of rank 0 is in MPI_Recv from rank 1, tag 91",)),
    "through_task": Hang(CYCLE, [0, 1], (" waits in taskwait", " waits at the end of the region")),
}


def job_of(*args):
    """The job's verdict in the report of `ompstack --json ARGS`, checked against the schema."""
    document = json.loads(ompstack("--json", *args).stdout)
    check_part(document["job"], "job")
    return document["job"]


def wait_for_hang(hang, *args, verdict="deadlock"):
    """While the ranks are still on their way, a lesser answer is right too, but no other cause."""
    last = None

    def look():
        nonlocal last
        last = job_of(*args)
        assert {finding["kind"] for finding in last["findings"]} <= {hang.kind}, last
        return hang.is_in(last, verdict)

    try:
        wait_until(look, "the job to hang")
    except TimeoutError as error:
        raise TimeoutError(f"{error}; the last verdict was {last}") from None
    return last


def assert_never_stuck(looks, *args):
    """Gives the verdicts."""
    jobs = [job_of(*args) for _ in range(looks)]
    assert not [job for job in jobs if job["verdict"] in STUCK or job["findings"]]
    return jobs
