"""`ompstack run` on a job of the system's Open MPI, around the launcher and inside it."""

import re
from pathlib import Path

from harness import wait_until
from harness.mpi import OPEN_MPI, supervise_job
from run_support import ENDED, RUN

RECORDED = "mpi/recorded.c"


def test_a_deadlock_around_the_launcher():
    # Without OpenMP, a rank is watched for its MPI alone.
    program = OPEN_MPI.compile(openmp=False)
    status, output, document = supervise_job(OPEN_MPI, 2, program, "tag_mismatch", inside=False)
    assert status == ENDED and "ompstack: found a deadlock; ending" in output
    assert document["job"]["verdict"] == "deadlock"
    (finding,) = document["job"]["findings"]
    assert (finding["kind"], finding["ranks"]) == ("mpi-unmatched-message", [0, 1])
    receiver, sender = (process["mpi"] for process in document["processes"])
    assert receiver["recorded"] and [message["tag"] for message in receiver["unexpected"]] == [8]
    assert sender["phase"] == "finalizing"


def test_a_deadlock_inside_the_launcher_after_every_kind_of_call():
    status, output, document = supervise_job(OPEN_MPI, 2, OPEN_MPI.compile(RECORDED), "then_cycle",
                                             inside=True)
    assert status == ENDED and output.count("found a deadlock") == 1
    assert document["job"]["verdict"] == "deadlock"
    assert "from rank 1, tag 7, on last" in document["job"]["findings"][0]["evidence"][0]
    for process in document["processes"]:
        mpi = process["mpi"]
        assert (len(mpi["receives"]), mpi["sends"], mpi["collectives"]) == (1, [], [])
        # Each rank does as the other does, so all that it has sent has come back.
        assert len(mpi["channels"]) > 32
        assert all(channel["sent"] == channel["received"] for channel in mpi["channels"])


def test_a_crash_gives_the_verdict_of_the_job():
    status, _, document = supervise_job(OPEN_MPI, 2, OPEN_MPI.compile(RECORDED), "crash",
                                        inside=True)
    assert status == 139
    assert document["job"]["verdict"] == "crash"
    assert [process["signal"] for process in document["processes"]] == [None, 11]


def test_two_jobs_of_one_launcher_are_no_colleagues(start):
    def job_of(rank, namespace):
        supervisor = start(*RUN, "--", "sh", "-c", "echo READY $$; exec sleep 300", agent=False,
                           env={"PMIX_RANK": rank, "PMIX_NAMESPACE": namespace}).process.pid
        return wait_until(lambda: re.search(rf"@(ompstack-\S+)-{rank}-{supervisor}\n",
                                            Path("/proc/net/unix").read_text(errors="replace")))[1]

    assert job_of(0, "first") == job_of(1, "first") != job_of(0, "second")
