"""The job's verdict on every scene, live and from cores, and on an MPI that has no counts."""

import pytest
from harness import Unavailable, compile_program, mpi, run, wait_until
from job_cases import CYCLE, HANGS, Hang, assert_never_stuck, job_of, wait_for_hang

FROM_CORES = ("recv_cycle", "send_send", "any_source", "collectives", "hybrid", "not_polling")


def assert_same_in_cores(job, live):
    """A core that catches a rank inside the library's queues proves nothing, so then another is
    taken.  No other answer will do on the way."""
    def agree():
        found = job_of(*job.gcores())
        assert found == live or (found["verdict"], found["findings"]) == ("unknown", [])
        return found == live

    wait_until(agree, "cores that show the queues")


@pytest.mark.parametrize("scene", [scene for scene in HANGS if scene != "tag_mismatch"])
def test_a_hang_on_open_mpi(scene):
    with mpi.OPEN_MPI.play(scene) as job:
        live = wait_for_hang(HANGS[scene], *job.ranks)
        if scene in FROM_CORES:
            assert_same_in_cores(job, live)


@pytest.mark.parametrize("flags", [(), ("-DF08",)], ids=["mpi", "mpi_f08"])
def test_a_hang_in_fortran(flags):
    hang = Hang(CYCLE, [0, 1], ("rank 1 is in MPI_Recv from rank 0, tag 41, on MPI_COMM_WORLD, in ",
                                " at bindings.F90:"))
    with mpi.OPEN_MPI.launch(2, mpi.OPEN_MPI.compile(mpi.BINDINGS, *flags), "recv_cycle") as job:
        assert_same_in_cores(job, wait_for_hang(hang, *job.ranks))


def test_cores_that_a_signal_made_keep_the_finding():
    with mpi.OPEN_MPI.play("tag_mismatch") as job:
        live = wait_for_hang(HANGS["tag_mismatch"], *job.ranks)
        dead = job_of(*job.kernel_cores())
    assert (dead["verdict"], dead["findings"]) == ("crash", live["findings"])
    assert dead["summary"] == (
        f"ranks 0 and 1 took SIGQUIT, when the job already hung: {live['summary']}")


def test_a_thread_that_may_still_send():
    with mpi.OPEN_MPI.play("busy_sender") as job:
        assert_never_stuck(3, *job.ranks)


def test_without_counts_a_call_that_does_not_return_is_a_stall():
    with mpi.MPICH_4.play("pingpong") as job:
        assert_never_stuck(3, *job.ranks)
    if run(compile_program("mpi/breakpoint.c"), status=(0, 1)).returncode:
        raise Unavailable("perf_event_open gives no hardware breakpoint here; see "
                          "kernel.perf_event_paranoid")
    with mpi.MPICH_4.play("send_send") as job:
        wait_for_hang(HANGS["send_send"], *job.ranks, verdict="stalled")
