"""Asking about a thread that has ended reads nothing that is unmapped: the client fails on that."""

import struct
from ctypes import byref, c_int64, c_uint64
from types import SimpleNamespace

import pytest

from harness import compile_program
from harness.commands import loaded_files
from live.oracle import Client, LiveImage
from live.oracle.client import LWP, PARALLEL, PTHREAD, STALE_HANDLE, TASK


@pytest.mark.parametrize("agent", [False, True])
@pytest.mark.parametrize("question", ["lookup", "thread", "region", "task"])
@pytest.mark.parametrize("scene", ["pthreads", "workers"])
def test_a_thread_whose_stack_is_gone(start, scene, question, agent):
    target = start(compile_program("agent/departures.c"), scene, agent=agent,
                   env={"OMP_STACKSIZE": "64M", "OMP_WAIT_POLICY": "passive"})
    target.wait_for_output("^before")
    target.wait_until_asleep()
    image = LiveImage(SimpleNamespace(modules=loaded_files(target.pid)), target.pid)
    with Client(image) as client:
        icvs = client.icvs()
        threads = {lwp: client.thread(LWP, lwp) for lwp in target.threads()}
        regions = {lwp: client.get(PARALLEL, "get_curr_parallel_handle", thread)
                   for lwp, thread in threads.items()}
        tasks = {lwp: client.get(TASK, "get_curr_task_handle", thread)
                 for lwp, thread in threads.items()}
        pthreads = {lwp: client.thread_id(thread, PTHREAD) for lwp, thread in threads.items()}

        target.send()
        target.wait_for_output("^after")
        unmapped = [lwp for lwp in sorted(threads) if not image.read(pthreads[lwp], 1)]
        assert unmapped
        # Only the first question is put to a library that has not noticed.
        lwp = unmapped[len(unmapped) // 2]
        if question == "lookup":
            assert not client.thread(LWP, lwp)
            return
        handle, name = {"thread": (threads[lwp], "thread-num-var"),
                        "region": (regions[lwp], "team-size-var"),
                        "task": (tasks[lwp], "thread-limit-var")}[question]
        assert client.call("get_icv_from_scope", handle, handle.scope, c_uint64(icvs[name][0]),
                           byref(c_int64()), allow=[STALE_HANDLE]) == STALE_HANDLE


class PatchedImage(LiveImage):
    """Shows the 32-bit numbers of `patches` in place of what is at their addresses."""

    patches = {}

    def read(self, address, size):
        data = bytearray(super().read(address, size))
        for at, number in self.patches.items():
            if address <= at <= address + len(data) - 4:
                struct.pack_into("I", data, at - address, number)
        return bytes(data)


def test_a_thread_that_was_being_created_does_not_stand_in_for_one_that_ends(start):
    target = start(compile_program("agent/departures.c"), "unreplaced", agent=False)
    target.wait_for_output("^before")
    target.wait_until_asleep()
    image = PatchedImage(SimpleNamespace(modules=loaded_files(target.pid)), target.pid)
    with Client(image) as client:
        lwps = {client.thread_id(client.thread(LWP, lwp), PTHREAD): lwp for lwp in target.threads()}
    # Stacks are mapped downwards, so this is the order of their creation.
    _, starting, leaver, *_ = sorted((pthread for pthread in lwps if lwps[pthread] != target.pid),
                                     reverse=True)

    # pthread_create lists a thread before it counts it, and before the kernel gives it an id.
    descriptor = image.lookup("_thread_db_pthread_tid", None)
    _, _, id_offset = struct.unpack("3I", image.read(descriptor, 12))
    image.patches = {starting + id_offset: 0, image.lookup("__nptl_nthreads", None): len(lwps) - 1}
    with Client(image) as client:
        assert client.thread(LWP, lwps[leaver]) and not client.thread(LWP, lwps[starting])
        image.patches = {}
        target.send()
        target.wait_for_output("^after")
        assert not image.read(leaver, 1)
        assert not client.thread(LWP, lwps[leaver])
