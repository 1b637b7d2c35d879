"""What is read from each MPI but Debian's Open MPI with ob1, unprepared."""

import pytest
from harness import mpi
from live.job.job_cases import HANGS, wait_for_hang
from live.lldb.lldb_driver import lldb
from live.mpi.mpi_facts import (ASSORTED, QUEUES, WORLD, check_assorted_communicators,
                                check_assorted_on_ob1, check_assorted_receives, has_assorted_queues,
                                wait_for_calls, waits_of)

UNKNOWN = (None, None, None)


def assorted_but(**calls):
    return [(call[0], *calls.get(call[0], call[1:])) for call in ASSORTED]


def test_open_mpi_5():
    with mpi.OPEN_MPI_5.play("assorted") as job:
        assert check_assorted_on_ob1(job)[0]["mpi"]["library"].startswith("Open MPI 5.")


@pytest.mark.parametrize("scene", ["recv_cycle", "send_send", "tag_mismatch", "any_source",
                                   "collectives", "hybrid", "not_polling", "split", "intercomm",
                                   "waitall", "persistent", "ibarrier"])
def test_the_verdict_on_open_mpi_5(scene):
    """Those with two ranks spin, as ranks do unless they are told to yield."""
    env = {"OMPI_MCA_mpi_yield_when_idle": int(mpi.ranks_of(scene) > 2)}
    with mpi.OPEN_MPI_5.play(scene, env=env) as job:
        wait_for_hang(HANGS[scene], *job.ranks)


def test_lldb():
    with mpi.OPEN_MPI.play("tag_mismatch") as job:
        wait_for_hang(HANGS["tag_mismatch"], *job.ranks)
        text = lldb("omp mpi", arguments=["-p", job.ranks[0]])["omp mpi"]
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[1].startswith(f"Thread 1 is in MPI_Recv from rank 1, tag 7, on {WORLD}")
    assert lines[5:7] == ["receive 1 7 4 1 MPI_Recv", "unexpected 1 8 4"]


@pytest.mark.parametrize("build", [mpi.MPICH_4, mpi.MPICH_5], ids=str)
def test_mpich_on_shared_memory(build):
    with build.play("assorted") as job:
        ranks = wait_for_calls(job, ASSORTED, has_assorted_queues)
    check_assorted_communicators(ranks)
    check_assorted_receives(ranks)
    assert {process["mpi"]["sends"] for process in ranks} == {None}


def test_the_standard_abi():
    """Its functions convert their handles, and keep only some."""
    with mpi.STANDARD_ABI.play("assorted") as job:
        ranks = wait_for_calls(job, assorted_but(MPI_Waitany=UNKNOWN, MPI_Bcast=UNKNOWN),
                               has_assorted_queues)
    check_assorted_communicators(ranks)


@pytest.mark.parametrize("build, calls", [
    (mpi.DEBIAN_MPICH, {}),
    (mpi.over_ucx(mpi.OPEN_MPI), {"MPI_Send": (None, 5, WORLD)}),
    (mpi.over_ofi(mpi.OPEN_MPI), {}),
    (mpi.over_ucx(mpi.OPEN_MPI_5), {}),
    (mpi.over_ofi(mpi.OPEN_MPI_5), {}),
], ids=lambda each: str(each) if isinstance(each, mpi.Mpi) else "")
def test_where_the_network_has_the_queues(build, calls):
    with build.play("assorted") as job:
        ranks = wait_for_calls(job, assorted_but(MPI_Waitany=UNKNOWN, **calls))
    check_assorted_communicators(ranks)
    assert {process["mpi"][name] for process in ranks for name in QUEUES} == {None}
    assert waits_of(ranks[5])[0]["root"] == 0


@pytest.mark.parametrize("build, flags", [(mpi.MPICH_4, ()), (mpi.DEBIAN_MPICH, ("-DF08",)),
                                          (mpi.OPEN_MPI_5, ("-DF08",))], ids=str)
def test_fortran(build, flags):
    with build.launch(2, build.compile(mpi.BINDINGS, *flags), "recv_cycle") as job:
        wait_for_calls(job, [("MPI_Recv", 1, 40, WORLD), ("MPI_Recv", 0, 41, WORLD)])


def test_a_call_is_named_after_two_tail_calls():
    """No call names it: the program's function, called through a pointer, has left by one too."""
    with mpi.DEBIAN_MPICH.play("last_act") as job:
        ranks = wait_for_calls(job, [("MPI_Waitany", *UNKNOWN), ("MPI_Finalize", *UNKNOWN)])
    assert waits_of(ranks[0])[0]["site"]["function"] == "main"
