"""`ompstack run` on jobs of each MPI, whose queues it cannot read and so records."""

import pytest

from harness import ompstack, products, wait_for_report
from harness.mpi import (BINDINGS, DEBIAN_MPICH, MPICH_4, OPEN_MPI, OPEN_MPI_5, STANDARD_ABI,
                         over_ucx, ranks_of, supervise_job, supervised_job)

ENDED = 124
RECORDED = "mpi/recorded.c"
CYCLE = "mpi-wait-cycle"

CASES = {
    "recv_cycle": (CYCLE, [0, 1, 2], "rank 2 is in MPI_Recv from rank 0, tag 7"),
    "send_send": (CYCLE, [0, 1], "rank 1 is in MPI_Send to rank 0, tag 5"),
    "tag_mismatch": ("mpi-unmatched-message", [0, 1], "rank 1 sent it tag 8"),
    "any_source": (CYCLE, [0, 1, 2], "rank 0 is in MPI_Recv from any rank, any tag"),
    "collectives": ("mpi-collective-mismatch", [0, 1, 2, 3], "(collective number 2 there)"),
    "hybrid": (CYCLE, [0, 1], "thread 1 waits for the unnamed critical section"),
    "not_polling": ("wait-cycle", [0], "rank 1 is in MPI_Ssend to rank 0, tag 6"),
}


def assert_deadlock(outcome, kind, ranks, evidence):
    status, output, document = outcome
    assert status == ENDED, output
    assert document["job"]["verdict"] == "deadlock"
    finding = document["job"]["findings"][0]
    assert (finding["kind"], finding["ranks"]) == (kind, ranks)
    assert evidence in "\n".join(finding["evidence"])


@pytest.mark.parametrize("scene", CASES)
def test_mpich(scene):
    assert_deadlock(supervise_job(MPICH_4, ranks_of(scene), MPICH_4.compile(), scene, inside=False),
                    *CASES[scene])


def test_fortran_with_a_file_for_each_rank():
    program = DEBIAN_MPICH.compile(BINDINGS)
    with supervised_job(DEBIAN_MPICH, 2, program, "recv_cycle", inside=True,
                        options=("--json", "-o", "rank.%r")) as job:
        assert job.wait() != 0
        job.wait_for_ranks()
        merged = ompstack("merge", "rank.0", "rank.1", cwd=job.directory).stdout
    assert merged.startswith("DEADLOCK: ranks 0 and 1 wait for each other")
    assert "rank 1 is in MPI_Recv from rank 0, tag 41" in merged


def test_python():
    script = products.PROGRAMS / "mpi/cycle.py"
    assert_deadlock(supervise_job(OPEN_MPI, 2, "/usr/bin/python3", script, inside=False),
                    CYCLE, [0, 1], "from rank 1, tag 7")


@pytest.mark.parametrize("mpi", [STANDARD_ABI, over_ucx(OPEN_MPI_5)], ids=str)
def test_every_kind_of_call_is_counted_and_unchanged(mpi):
    program = mpi.compile(RECORDED)
    with mpi.launch(2, program, "every_call", ready=False) as alone:
        sums = alone.wait_for_output(r"^sums .*\n")[0]
        assert alone.wait() == 0
    outcome = supervise_job(mpi, 2, program, "then_cycle", inside=False)
    assert_deadlock(outcome, CYCLE, [0, 1], "on last")
    assert sums in outcome[1]
    channels = [channel for process in outcome[2]["processes"]
                for channel in process["mpi"]["channels"]]
    assert channels and all(channel["sent"] == channel["received"] for channel in channels)


@pytest.mark.parametrize("scene, inside", [("pingpong", True), ("waitany_busy_peer", False)])
def test_a_healthy_job_is_reported_only_at_the_time_out(scene, inside):
    _, output, document = supervise_job(MPICH_4, ranks_of(scene), MPICH_4.compile(), scene,
                                        inside=inside, options=("--timeout", 2.5))
    assert "the time is up" in output and "deadlock" not in output
    assert document["job"]["verdict"] == "running"
    assert len(document["processes"]) == ranks_of(scene)


def test_a_stall_is_ended_only_on_request():
    status, output, document = supervise_job(MPICH_4, 2, MPICH_4.compile(RECORDED), "stall",
                                             inside=False,
                                             options=("--fail-on", "stalled", "--patience", 0.5))
    assert status == 3 and "the stall has lasted too long" in output
    assert document["job"]["verdict"] == "stalled"


@pytest.mark.parametrize("scene, reason", [("by_dlsym", "without being recorded"),
                                           ("by_longjmp", "without being recorded"),
                                           ("after_error", "has returned an error")])
def test_records_that_are_not_whole_are_withheld(scene, reason):
    with supervised_job(MPICH_4, 2, MPICH_4.compile(RECORDED), scene, inside=False) as job:
        job.wait_for_ranks()
        process = wait_for_report(job.ranks[0], lambda process: process["warnings"])
    assert reason in process["warnings"][0]
    assert process["mpi"]["channels"] is None
