"""`ompstack run` on jobs of each MPI, whose queues it cannot read and so records."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ompstack, products, wait_for_report
from harness.mpi import (BINDINGS, DEBIAN_MPICH, MPICH_4, OPEN_MPI, OPEN_MPI_5, STANDARD_ABI,
                         over_ucx, ranks_of, supervise_job, supervised_job)
from job_cases import CYCLE, HANGS, UNMATCHED, Hang

ENDED = 124
RECORDED = "mpi/recorded.c"
SCENES = ("recv_cycle", "send_send", "tag_mismatch", "any_source", "collectives", "hybrid",
          "not_polling", "waitall")


def assert_deadlock(outcome, hang):
    status, output, document = outcome
    assert status == ENDED, output
    assert hang.is_in(document["job"]), document["job"]


@pytest.fixture(scope="module")
def outcomes():
    """Side by side, since each run mostly waits to see that its hang lasts."""
    program = MPICH_4.compile()
    with ThreadPoolExecutor(3) as pool:
        yield {scene: pool.submit(supervise_job, MPICH_4, ranks_of(scene), program, scene,
                                  inside=False) for scene in SCENES}


@pytest.mark.parametrize("scene", SCENES)
def test_mpich(outcomes, scene):
    assert_deadlock(outcomes[scene].result(), HANGS[scene])


def test_a_rank_that_has_exited():
    # Over libfabric, MPI_Finalize does not wait for the other ranks.
    mpi = MPICH_4.with_env("mpich-4-ofi", MPIR_CVAR_CH4_NETMOD="ofi")
    outcome = supervise_job(mpi, 2, MPICH_4.compile(), "tag_mismatch", inside=False)
    assert_deadlock(outcome, Hang(UNMATCHED, [0, 1], ("rank 1 sent it tag 8",)))
    assert "has since exited" in outcome[2]["processes"][1]["warnings"][-1]


def test_fortran_with_a_file_for_each_rank():
    program = DEBIAN_MPICH.compile(BINDINGS)
    # The names differ, so each ompstack must write its own before the launcher kills it.
    script = f'exec {products.OMPSTACK} run --json -o rank.$PMI_RANK -- {program} recv_cycle'
    with DEBIAN_MPICH.launch(2, "sh", "-c", script) as job:
        assert job.wait() != 0
        merged = ompstack("merge", "rank.0", "rank.1", cwd=job.directory).stdout
    assert merged.startswith("DEADLOCK: ranks 0 and 1 wait for each other")
    assert "rank 1 is in MPI_Recv from rank 0, tag 41" in merged


@pytest.mark.parametrize("mpi", [OPEN_MPI, DEBIAN_MPICH], ids=str)
def test_mpi_f08(mpi):
    outcome = supervise_job(mpi, 2, mpi.compile(BINDINGS, "-DF08"), "recv_cycle", inside=False)
    assert_deadlock(outcome, Hang(CYCLE, [0, 1], ("from rank 0, tag 41",)))
    assert all(process["mpi"]["recorded"] for process in outcome[2]["processes"])


def test_python():
    script = products.PROGRAMS / "mpi/cycle.py"
    assert_deadlock(supervise_job(OPEN_MPI, 2, "/usr/bin/python3", script, inside=False),
                    Hang(CYCLE, [0, 1], ("from rank 1, tag 7",)))


@pytest.mark.parametrize("mpi", [STANDARD_ABI, over_ucx(OPEN_MPI_5)], ids=str)
def test_every_kind_of_call_is_counted_and_unchanged(mpi):
    program = mpi.compile(RECORDED)
    with mpi.launch(2, program, "every_call", ready=False) as alone:
        sums = alone.wait_for_output(r"^sums .*\n")[0]
        assert alone.wait() == 0
    outcome = supervise_job(mpi, 2, program, "then_cycle", inside=False)
    assert_deadlock(outcome, Hang(CYCLE, [0, 1], ("on last",)))
    assert sums in outcome[1]
    channels = [channel for process in outcome[2]["processes"]
                for channel in process["mpi"]["channels"]]
    assert channels and all(channel["sent"] == channel["received"] for channel in channels)


@pytest.mark.parametrize("scene, inside", [("pingpong", True), ("waitany_busy_peer", False)])
def test_a_healthy_job_is_reported_only_at_the_time_out(scene, inside):
    for seconds in 2.5, 10, 40:  # on a busy machine, the ranks may not have started in time
        with supervised_job(MPICH_4, ranks_of(scene), MPICH_4.compile(), scene, inside=inside,
                            options=("--json", "-o", "report", "--timeout", seconds)) as job:
            job.wait()
            assert "the time is up" in job.output and "deadlock" not in job.output
            if "READY" in job.output.partition("the time is up")[0]:
                job.wait_for_ranks()
                document = json.loads((job.directory / "report").read_text())
                break
    else:
        pytest.fail(f"the job never started: {job.output}")
    assert document["job"]["verdict"] == "running"
    assert len(document["processes"]) == ranks_of(scene)


@pytest.mark.parametrize("scene", ["stall", "skipped_dup"])
def test_a_stall_is_ended_only_on_request(scene):
    status, output, document = supervise_job(MPICH_4, 2, MPICH_4.compile(RECORDED), scene,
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
