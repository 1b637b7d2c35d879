"""What libompd says of a program under the agent, given only the standard callbacks."""

import re
import shutil

import pytest

from agent_build import build_agent
from agent_client import gompd, locate, open_space
from harness import compile_program, products, report, wait_until

State, WaitKind = gompd.State, gompd.WaitKind


@pytest.fixture
def scene(start):
    def begin(name, env=None):
        target = start(compile_program("agent/waits.c", "-O0"), name, agent=True,
                       env={"OMP_WAIT_POLICY": "passive", **(env or {})})
        if name != "doacross":  # which only spins
            target.wait_until_asleep()
        target.space = open_space(target.pid)
        target.address = {key: int(value, 16)
                          for key, value in re.findall(r"(\w+) (0x\w+)", target.output)}
        target.worker = next((lwp for lwp in target.threads() if lwp != target.pid), None)
        target.line_before = lambda return_address: locate(target.pid, return_address - 1)[1]
        return target

    return begin


def await_state(target, state):
    wait_until(lambda: target.space.thread(target.worker).state()[0] == state, state.name, 30)
    return target.space.thread(target.worker)


@pytest.mark.parametrize("name, state", [
    ("barrier", State.WAIT_BARRIER_EXPLICIT),
    ("loop_end", State.WAIT_BARRIER_IMPLICIT_WORKSHARE),
    ("region_end", State.WAIT_BARRIER_IMPLICIT_PARALLEL),
    ("ordered", State.WAIT_ORDERED),
    ("doacross", State.WAIT_ORDERED),
    ("taskwait", State.WAIT_TASKWAIT),
    ("taskgroup", State.WAIT_TASKGROUP),
])
def test_states(scene, name, state):
    target = scene(name)
    worker = await_state(target, state)
    assert target.space.thread(target.pid).state() == (State.WORK_PARALLEL, None)
    assert locate(target.pid, worker.task().function())[0] == f"{name}._omp_fn.0"
    leave, enter = worker.task().frames()
    if name == "region_end":
        assert (leave.address, enter.address) == (0, 0)
    else:
        assert 0 < enter.address < leave.address


def test_an_idle_worker(scene):
    target = scene("idle")
    assert await_state(target, State.IDLE).task() is None
    assert target.space.thread(target.pid).state() == (State.WORK_SERIAL, None)


@pytest.mark.parametrize("name, state, kind, variable, taken", [
    ("simple", State.WAIT_LOCK, WaitKind.LOCK, "lock", "takes lock"),
    ("nested", State.WAIT_LOCK, WaitKind.NEST_LOCK, "nest", "takes nest"),
    ("critical", State.WAIT_CRITICAL, WaitKind.CRITICAL, None, "takes critical"),
    ("atomic", State.WAIT_ATOMIC, WaitKind.ATOMIC, None, "takes atomic"),
])
def test_holders(scene, name, state, kind, variable, taken):
    target = scene(name)
    worker = await_state(target, state)
    wait = worker.wait()
    (held,) = target.space.held_locks()
    assert (wait.kind, wait.holder) == (held.kind, held.holder) == (kind, target.pid)
    assert worker.state()[1] == wait.address == held.address
    assert held.address == target.address[variable] if variable else held.address
    assert taken in target.line_before(wait.held_from)
    assert held.depth == (2 if name == "nested" else 1)


def test_a_loops_first_bound_and_site(scene):
    target = scene("loop_end")
    loop = await_state(target, State.WAIT_BARRIER_IMPLICIT_WORKSHARE).loop()
    assert (loop.first, loop.end) == (7, 20)
    assert locate(target.pid, loop.creation_site - 1)[0] == "loop_end_waiter"


def test_tasks_on_one_stack(scene):
    target = scene("stacked", {"OMP_THREAD_LIMIT": 2})
    thread = target.space.thread(target.pid)
    undeferred = thread.task()
    deferred = undeferred.scheduling()
    implicit = deferred.scheduling()
    assert implicit == thread.region().implicit_task(0) and implicit.scheduling() is None
    (queued,) = thread.region().pending_tasks()

    tasks = [implicit, deferred, undeferred, queued]
    assert [locate(target.pid, task.function())[0] for task in tasks] == [
        f"stacked._omp_fn.{number}" for number in range(4)]
    creators = ["stacked", "stacked._omp_fn.0", "stacked._omp_fn.1", "stacked._omp_fn.2"]
    assert [locate(target.pid, task.info().creation_site - 1)[0] for task in tasks] == creators
    assert len({task.info().unique_id for task in tasks[:3]} - {None}) == 3

    frames = [frame.address for task in tasks[:3] for frame in task.frames()]
    assert frames.pop() == 0 and frames == sorted(set(frames), reverse=True)
    region = thread.region().info()
    assert (region.requested_size, region.team_size) == (5, 2)
    assert "/* region" in target.line_before(region.call_site)


def test_no_holder_is_named_for_a_lock_that_another_thread_unset(scene):
    with pytest.raises(gompd.Incomplete) as error:
        scene("handed_over").space.held_locks()
    assert error.value.partial == []


def test_a_full_table_of_locks_says_so(scene):
    target = scene("many_locks")
    with pytest.raises(gompd.Incomplete) as error:
        target.space.held_locks()
    assert [lock.address for lock in error.value.partial] == [
        target.address["many"] + 4 * index for index in range(32) if index != 1]
    info = target.space.agent_info()
    assert info.locks_full and not info.tasks_full
    assert any("lock" in warning for warning in report(target.pid, status=(0, 1))["warnings"])


def test_a_full_table_of_tasks_says_so(scene):
    target = scene("many_constructs")
    assert f"ran {6 ** 4}\n" in target.output
    assert target.space.agent_info().tasks_full
    assert any("task" in warning for warning in report(target.pid, status=(0, 1))["warnings"])


def test_omp_debug_disabled_records_nothing(scene):
    target = scene("simple", {"OMP_DEBUG": " Disabled "})
    assert not target.space.info().has_agent
    for call in target.space.held_locks, target.space.thread(target.worker).state:
        with pytest.raises(gompd.NeedsStateTracking):
            call()


def test_bad_requests(scene):
    space = scene("idle").space
    with pytest.raises(gompd.Unsupported):
        space.set_event(gompd.Event.MASTER_BEGIN)
    with pytest.raises(gompd.BadInput):
        space.set_event(1000)
    with pytest.raises(gompd.Unavailable):
        space.serialize_next_region(lwp=1)
    with space.frozen(), pytest.raises(gompd.BadInput):
        space.set_event(gompd.Event.TASK_START)


def test_a_core_has_the_holders(scene):
    target = scene("simple")
    await_state(target, State.WAIT_LOCK)
    threads = report(target.gcore())["threads"]
    assert [thread["wait"]["holder"] for thread in threads if thread["lwp"] == target.worker] == [
        target.pid]


def test_each_copy_of_libgomp_has_its_own_records(start, loader, modules):
    target = start(loader, *(f"local:{modules['plain' + copy]}" for copy in "AB"), "sum", "park",
                   agent=True, env={"OMP_WAIT_POLICY": "passive"})
    target.wait_until_asleep()
    resting, busy = (open_space(target.pid, f"libgomp-{copy}.so") for copy in "AB")
    assert resting.held_locks() == []
    assert sorted(thread.state()[0] for thread in resting.threads()) == [
        State.WORK_SERIAL, State.IDLE, State.IDLE]
    (held,) = busy.held_locks()
    members = [member.thread for member in busy.thread(target.pid).region().members()]
    assert {thread.id == held.holder: thread.state() for thread in members} == {
        True: (State.WORK_PARALLEL, None), False: (State.WAIT_CRITICAL, held.address)}


def test_an_agent_whose_records_are_laid_out_differently(start, tmp_path):
    sources = shutil.copytree(products.SOURCE / "src/agent", tmp_path / "agent",
                              copy_function=shutil.copyfile)
    header = sources / "records.h"
    text, count = re.subn(r"(struct agent_(frame|thread|descriptor) \{)", r"\1 char added[40];",
                          header.read_text())
    assert count == 3
    header.write_text(text.replace("AGENT_VERSION = 2", "AGENT_VERSION = 3"))
    agent = build_agent(tmp_path, sources=sources)

    target = start(compile_program("agent/waits.c", "-O0"), "simple", agent=False,
                   env={"LD_PRELOAD": agent, "OMP_WAIT_POLICY": "passive"})
    target.wait_until_asleep()
    space = open_space(target.pid)
    wait = space.thread(target.pid).region().thread(1).wait()
    assert (space.agent_info().version, wait.state, wait.holder) == (3, State.WAIT_LOCK, target.pid)


def test_without_task_records_nothing_is_misread(scene):
    target = scene("stacked", {"OMP_THREAD_LIMIT": 2, "GOMPD_AGENT_TASKS": "off"})
    assert not target.space.agent_info().records_tasks and not target.space.agent_info().tasks_full
    thread = target.space.thread(target.pid)
    undeferred = thread.task()
    deferred = undeferred.generating()
    implicit = deferred.generating()
    assert [locate(target.pid, task.function())[0] for task in (implicit, deferred)] == [
        "stacked._omp_fn.0", "stacked._omp_fn.1"]
    for task in undeferred, deferred:
        assert (task.info().unique_id, task.info().creation_site) == (None, None)
    for withheld in undeferred.function, undeferred.frames, deferred.frames, implicit.frames:
        with pytest.raises(gompd.Unavailable):
            withheld()
    with pytest.raises(gompd.NeedsStateTracking):
        target.space.set_event(gompd.Event.TASK_START)


@pytest.mark.parametrize("name, state", [("taskwait", State.WAIT_TASKWAIT),
                                         ("taskgroup", State.WAIT_TASKGROUP),
                                         ("simple", State.WAIT_LOCK)])
def test_without_task_records_waits_are_still_known(scene, name, state):
    await_state(scene(name, {"GOMPD_AGENT_TASKS": "off"}), state)
