"""What is read from Debian's Open MPI, unprepared.  The matrix has the other MPIs."""

import json
import os
import re
import signal
import struct
import sys
from contextlib import contextmanager

import pytest
from harness import compile_program, mpi, ompstack, products, report, wait_until
from live.gdb.gdb_driver import gdb
from mpi_facts import (QUEUES, WORLD, calls_of, check_assorted_on_ob1, check_churn, check_pingpong,
                       look, queue, wait_for_calls, wait_for_ranks, waits_of)

MPI = mpi.OPEN_MPI


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.fixture(scope="module")
def assorted():
    """The program has no OpenMP and no debug information.  Its ranks are left stopped."""
    with MPI.play("assorted", program=MPI.compile(mpi.SCENES, "-g0", openmp=False)) as job:
        ranks = check_assorted_on_ob1(job)
        for pid in job.ranks:
            stop_while_polling(pid)
        yield job, ranks


def stop_while_polling(pid):
    def try_to_stop():
        os.kill(pid, signal.SIGSTOP)
        if waits_of(look(pid)[0])[0]["polling"]:
            return True
        os.kill(pid, signal.SIGCONT)
        return False

    wait_until(try_to_stop, "the rank to poll")


def test_each_kind_of_call(assorted):
    _, ranks = assorted
    assert [waits_of(process)[0]["description"] for process in ranks] == [
        f"in MPI_Waitany for a message from rank 1, tag 61, on {WORLD}, or 1 other request",
        f"in MPI_Send to rank 2, tag 5, on {WORLD}",
        f"in MPI_Probe from any rank, tag 4, on {WORLD}",
        f"in MPI_Sendrecv from rank 4, tag 12, on {WORLD}",
        "in MPI_Recv from rank 6, any tag, on shuffled",
        "in MPI_Bcast with root 0 on shuffled",
        "in MPI_Recv from rank 2, tag 25, on bridge",
        "in MPI_Finalize"]
    assert [waits_of(ranks[rank])[0]["site"]["function"] for rank in (0, 4, 7)] == [
        "wait_for_either", "receive", "main"]
    assert [process["mpi"]["phase"] for process in ranks] == ["active"] * 7 + ["finalizing"]
    assert len({process["mpi"]["job"] for process in ranks} - {None}) == 1
    assert ranks[0]["mpi"]["library"].split()[:2] == ["Open", "MPI"]


def test_the_text_lists_the_queues_when_asked(assorted, tmp_path):
    job, _ = assorted
    pid = job.ranks[2]
    brief = squeezed(ompstack(pid).stdout)
    assert f"LWP {pid} in MPI_Probe from any rank, tag 4, on {WORLD}" in brief
    assert not any("MPI queues" in line for line in brief)
    full = squeezed(ompstack("--full", pid).stdout)
    listing = full[full.index(f"{WORLD}: ranks 0-7"):][:7]
    assert listing == [
        f"{WORLD}: ranks 0-7",
        f"probe from any rank, tag 4, by MPI_Probe, awaited by LWP {pid}",
        "unexpected from rank 1, tag 5, 4194304 bytes",
        "unexpected from rank 3, tag 13, 4 bytes",
        "shuffled: ranks 1,6,3,0,5,2,7,4",
        "bridge: ranks 0-5; remote ranks 6,7",
        "None: pending sends, non-blocking collectives."]
    # Ranks 4 and 6 are at the same place, and would be folded.
    ompstack("--json", "-o", tmp_path / "job.json", *(job.ranks[rank] for rank in (2, 4, 6)))
    stored = squeezed(ompstack("merge", "--full", tmp_path / "job.json").stdout)
    assert set(listing) <= set(stored)
    assert sum(line.startswith("MPI queues of rank") for line in stored) == 3


@pytest.mark.unsanitized
def test_a_core_and_gdb_give_the_same(assorted):
    job, ranks = assorted
    core = job.directory / "core"
    out = gdb(f"attach {job.ranks[0]}", "info omp mpi", f"gcore {core}")
    assert squeezed(out["info omp mpi"])[1:8] == [
        f"Thread 1 is {waits_of(ranks[0])[0]['description']}, called from wait_for_either.", "",
        f"{WORLD}: ranks 0-7", "Queue Peer Tag Bytes Thread", "receive 1 61 4 1",
        "receive 2 62 4 1", ""]
    dumped = report(core)
    assert waits_of(dumped) == [{**waits_of(ranks[0])[0], "lasted_ms": None}]
    for key in (*QUEUES, "channels", "communicators", "library", "job", "rank", "size"):
        assert dumped["mpi"][key] == ranks[0]["mpi"][key]


def test_a_rank_that_runs_on_has_no_queues(assorted):
    job, _ = assorted
    process = report("--no-stop", job.ranks[2], status=(0, 1))
    assert [process["mpi"][name] for name in QUEUES] == [None] * 4


class Memory:
    """Of a rank that we have started and stopped."""

    def __init__(self, pid):
        self.pid = pid

    def word(self, address):
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as file:
            return struct.unpack("Q", os.pread(file.fileno(), 8, address))[0]

    @contextmanager
    def changed(self, address, value):
        old = self.word(address)
        with open(f"/proc/{self.pid}/mem", "r+b", buffering=0) as file:
            os.pwrite(file.fileno(), struct.pack("Q", value), address)
            yield
            os.pwrite(file.fileno(), struct.pack("Q", old), address)


def test_another_layout_or_a_broken_list_is_not_known(assorted):
    job, ranks = assorted
    memory, right = Memory(job.ranks[4]), ranks[4]
    [receive] = right["mpi"]["receives"]
    request = int(receive["handle"], 16)
    ancestors = [memory.word(request)]
    for _ in range(3):
        ancestors.append(memory.word(ancestors[-1] + 8))
    sentinel = memory.word(request + 16)
    peer = sentinel - 16 - 40
    world = int(right["mpi"]["communicators"][0]["handle"], 16)
    changes = {
        "a longer ompi_request_t": (ancestors[3] + 56, 168),
        "a longer mca_pml_base_request_t": (ancestors[2] + 56, memory.word(ancestors[2] + 56) + 8),
        "a longer peer": (memory.word(peer) + 56, 176),
        "a request of no class": (request, 0),
        "a list that is half linked": (request + 24, 0),
        "a list that is a loop": (request + 16, request),
        "a list that is not yet counted": (sentinel + 40, 0),
        "a request on no communicator": (request + 176, request),
        "a communicator of no class": (world, ancestors[0]),
    }
    for what, (address, value) in changes.items():
        with memory.changed(address, value):
            text = " ".join(ompstack("--full", memory.pid).stdout.split())
        assert ("Not known: pending sends, pending receives, unexpected messages, non-blocking "
                "collectives. `ompstack run` records") in text, what
        assert re.search(r"in MPI_Recv( from rank 6, any tag,)? on (shuffled|communicator 0x)",
                         text), what
    assert report(memory.pid)["mpi"]["receives"] == [receive]


def test_requests_of_every_kind_with_their_threads():
    with MPI.play("all_requests") as job:
        def has_settled(ranks):
            return (len([wait for wait in waits_of(ranks[0]) if wait["polling"]]) == 3
                    and ranks[0]["mpi"]["thread_level"] == "multiple")

        process = wait_for_ranks(job, has_settled)[0]
    lwps = {thread["thread_num"]: thread["lwp"] for thread in process["threads"]}
    assert [(each["tag"], each["thread"], each["persistent"])
            for each in sorted(process["mpi"]["receives"], key=lambda each: each["tag"] or 0)] == [
        (None, lwps[2], False), (51, lwps[0], False), (52, lwps[0], True), (53, None, False),
        (61, lwps[1], False)]
    assert [each["thread"] for each in process["mpi"]["collectives"]] == [lwps[2]]
    assert queue(process, "sends") == [(1, 55, WORLD)]
    assert sorted((wait["call"], wait["requests_known"]) for wait in waits_of(process)) == [
        ("MPI_Wait", True), ("MPI_Waitall", True), ("MPI_Waitany", False)]


@pytest.mark.unsanitized
@pytest.mark.parametrize("flags", [(), ("-DF08",)], ids=["mpi", "mpi_f08"])
def test_fortran(flags):
    with MPI.launch(2, MPI.compile(mpi.BINDINGS, *flags), "waitall") as job:
        ranks = wait_for_calls(job, [("MPI_Waitall", 1, 42, WORLD), ("MPI_Finalize", *[None] * 3)])
    assert [os.path.basename(waits_of(each)[0]["site"]["file"]) for each in ranks] == [
        "bindings.F90"] * 2


@pytest.mark.unsanitized
def test_mpi4py():
    with MPI.launch(2, sys.executable, products.PROGRAMS / "mpi/receive.py") as job:
        wait_for_calls(job, [("MPI_Recv", 1, 7, WORLD), ("MPI_Mprobe", 0, 8, WORLD)])


@pytest.mark.unsanitized
def test_a_rank_is_never_misread_while_it_takes_a_message():
    """GDB stops it at every few instructions of the function that matches a message."""
    script = products.SOURCE / "tests/live/mpi/step_through.py"
    with MPI.play("pingpong") as job:
        out = gdb(f"attach {job.ranks[0]}", "break mca_pml_ob1_recv_frag_callback_match",
                  "continue", "delete", ("steps", f"source {script}"))
    looks = [json.loads(line) for line in out["steps"].splitlines() if line.startswith("{")]
    known = [check_pingpong(process) for process in looks]
    assert len(known) > 5 and not known[0] and known[-1]


def test_a_core_from_a_signal_keeps_the_wait():
    """Its ranks spin, as they do unless they are told to yield."""
    with MPI.play("send_send", env={"OMPI_MCA_mpi_yield_when_idle": 0}) as job:
        right = [("MPI_Send", 1, 5, WORLD), ("MPI_Send", 0, 5, WORLD)]
        wait_for_calls(job, right, lambda ranks: ranks[0]["mpi"]["unexpected"])
        stop_while_polling(job.ranks[0])
        process = report(job.kernel_core(pid=job.ranks[0]))
    assert calls_of(process) == right[:1] and waits_of(process)[0]["polling"]
    assert queue(process, "sends") == queue(process, "unexpected") == [(1, 5, WORLD)]


def test_queues_that_never_rest():
    with MPI.play("churn") as job:
        wait_for_ranks(job, lambda ranks: all([check_churn(process) for process in ranks]))


def test_a_process_without_mpi(start):
    target = start(compile_program("cases/lock_order.c", "-O0"), env={"OMP_WAIT_POLICY": "passive"})
    assert report(target.pid)["mpi"] is None
    out = gdb(f"attach {target.pid}", "info omp mpi")
    assert out["info omp mpi"] == "No MPI library is loaded in the program."
