"""Large targets: the answers are whole, and the work grows linearly."""

from ctypes import CFUNCTYPE, byref, c_int, c_uint64, c_void_p
from types import SimpleNamespace

import pytest

from harness import wait_for_report
from harness.commands import loaded_files
from live.oracle.client import OK, Client
from live.oracle.images import LiveImage
from live.runtime.large_targets import start_large

_VISITOR = CFUNCTYPE(c_int, c_void_p, c_void_p)


def ask_everything(client):
    """Asks about each thread, region and task.  Gives the number of answers."""
    library, answers = client._library, []

    def visit(function, handle, visitor):
        def visit_one(item, _data):
            visitor(c_void_p(item))
            return 0

        answers.append(function(handle, _VISITOR(visit_one), None))

    def record(function, *arguments):
        words = (c_uint64 * 64)(64 * 8)
        answers.append(function(*arguments, words))
        return words

    def ask_thread(thread):
        lwp = record(library.gompd_get_thread_info, thread)[1]
        library.gompd_get_wait(client.space, c_uint64(lwp), (c_uint64 * 64)(64 * 8))
        library.ompd_get_state(thread, byref(c_uint64()), None)

    def ask_task(task):
        record(library.gompd_get_task_info, task)
        visit(library.gompd_for_each_dependence, task, lambda _dependence: answers.append(OK))

    def ask_region(region):
        record(library.gompd_get_region_info, region)
        visit(library.gompd_for_each_running_task, region, ask_task)
        visit(library.gompd_for_each_pending_task, region, ask_task)

    visit(library.gompd_for_each_thread, client.space, ask_thread)
    visit(library.gompd_for_each_region, client.space, ask_region)
    assert set(answers) == {OK}
    return len(answers)


def fields_read(shape, size, agent):
    """Unfrozen, the library has the tool convert each value that it reads, cached or not."""
    with start_large(shape, size, agent) as target:
        loaded = SimpleNamespace(modules=loaded_files(target.pid))
        with Client(LiveImage(loaded, target.pid)) as client:
            client.counts.clear()
            assert ask_everything(client) > size
            return client.counts["device_to_host"]


@pytest.mark.parametrize("shape, agent", [
    ("ring", True), ("task-ring", True), ("taskgroup", False), ("nested-teams", False),
    ("recursion", True), ("readers", False)])
def test_four_times_the_size_takes_four_times_the_reads(shape, agent):
    assert fields_read(shape, 100, agent) < 4.4 * fields_read(shape, 25, agent)


@pytest.mark.parametrize("shape", ["ring", "task-ring"])
def test_each_nest_lock_of_a_ring_has_its_holder(shape):
    with start_large(shape, 100) as target:
        process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    holders = {thread["lwp"]: thread["wait"]["holder"] for thread in process["threads"]}
    lwp, ring = target.pid, []
    for _ in range(100):
        lwp = holders[lwp]
        ring.append(lwp)
    assert sorted(ring) == sorted(holders)


def test_every_level_of_deep_nesting_is_found():
    with start_large("nested-teams", 100) as target:
        process = wait_for_report(target.pid, lambda process: True)
    assert [(region["level"], region["primary"]) for region in process["regions"]] == [
        (level, target.pid) for level in range(101)]
    regions = {region["id"]: region for region in process["regions"]}
    assert sorted(regions[thread["region"]]["level"] for thread in process["threads"]) == [
        *range(1, 101), 100]


def test_tasks_by_the_thousand_are_unwound_from_the_copy():
    with start_large("recursion", 1200) as target:
        process = wait_for_report(target.pid, lambda process: True)
    explicit = [task for task in process["tasks"] if task["function"] == "recurse"]
    assert len(explicit) == 1200
    assert not process["warnings"]
