"""The binding as another debugger would use it, and as a script in GDB does."""

import copy
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from gdb_driver import ACTORS, QUIET, SELECTION, examine, select, settling
from harness import products, run

sys.path.insert(0, str(products.BUILD / "python"))
import gompd  # noqa: E402


class ProcTarget(gompd.Target):
    """A sleeping process, read through /proc with symbols from nm."""

    def __init__(self, pid):
        self.memory = open(f"/proc/{pid}/mem", "r+b", buffering=0)
        self.symbols = {}
        maps = Path(f"/proc/{pid}/maps").read_text()
        for start, path in re.findall(r"^(\w+)-\w+ r--p 0+ .* (/\S+)$", maps, re.MULTILINE):
            listing = run("nm", "--defined-only", "--without-symbol-versions",
                          *(["-D"] if ".so" in path else []), path).stdout
            for value, _, name in map(str.split, listing.splitlines()):
                self.symbols.setdefault(name, {})[Path(path).name] = int(start, 16) + int(value, 16)

    def read_memory(self, address, size):
        try:
            data = os.pread(self.memory.fileno(), size, address)
        except (OSError, OverflowError):
            data = b""
        if len(data) != size:
            raise gompd.ReadError()
        return data

    def write_memory(self, address, data):
        os.pwrite(self.memory.fileno(), data, address)

    def lookup_symbol(self, name, module):
        homes = self.symbols.get(name, {})
        preferred = [address for file, address in homes.items() if module and module in file]
        return next(iter(preferred or homes.values()), None)

    def actor(self, number):
        return int.from_bytes(self.read_memory(self.lookup_symbol("lwps", None) + 8 * number, 8),
                              "little")


def open_scene(start, agent):
    scene = start(settling("scene.c", "-O0"), env=QUIET, agent=agent)
    scene.wait_until_asleep()
    target = ProcTarget(scene.pid)
    with target.memory, gompd.Library().open(target) as space:
        yield space


@pytest.fixture(scope="module")
def space(start_for_module):
    yield from open_scene(start_for_module, False)


@pytest.fixture(scope="module")
def agent_space(start_for_module):
    yield from open_scene(start_for_module, True)


def actor(space, number):
    return space.thread(space.target.actor(number))


def test_library():
    library = gompd.Library()
    assert products.LIBOMPD.samefile(library.path)
    assert library.api_version >= 202011 and "gompd" in library.version
    assert [library.event_name(event) for event in gompd.Event] == [
        event.name.lower() for event in gompd.Event]
    assert gompd.EntryPoint("GOMP_task", gompd.Construct.TASK, 0) in library.entry_points()


def test_address_space(space):
    assert str(space.omp_version()) == space.control_vars()["_OPENMP"]
    assert "libgomp" in space.omp_version_string()
    assert space.info().has_agent is False
    assert space.thread_id_kinds()[gompd.ThreadIdKind.PTHREAD] == 8
    assert space.states()[gompd.State.WAIT_LOCK] == "ompt_state_wait_lock"
    assert space.icvs["levels-var"].scope == gompd.Scope.PARALLEL
    assert space.icv_string("wait-policy-var") == "passive"
    assert [(pool.owner, pool.workers) for pool in space.pools()] == [(space.target.actor(0), 3)]
    assert {thread.id for thread in space.threads()} == set(map(space.target.actor, range(6)))
    assert [region.info().level for region in space.regions()] == [0, 1, 2, 2]
    assert [len(space.threads(limit)) for limit in (0, 2)] == [0, 2]


def test_threads_regions_and_tasks(space):
    thread = actor(space, 5)
    inner = thread.region()
    outer = inner.enclosing()
    assert (thread.info().role, thread.info().thread_num) == (gompd.Role.NESTED_WORKER, 1)
    assert thread.number_in(outer) == 3
    assert (outer.outline(3).id, outer.outline(3).team_size) == (outer.id, 4)
    assert (thread.icv("nthreads-var"), inner.icv("levels-var")) == (7, 2)
    assert thread.device() is space
    assert (thread.loop().next, thread.loop().first) == (22, None)
    assert outer.enclosing().enclosing() is None
    assert [member.thread.id for member in outer.members()] == [
        space.target.actor(number) for number in range(4)]

    task = actor(space, 4).task()
    assert task.info().kind == gompd.TaskKind.UNDEFERRED
    assert task.generating() == task.scheduling() == task.region().implicit_task(1)
    assert task in task.region().running_tasks()
    with space.frozen():
        [blocked] = [each for each in outer.pending_tasks()
                     if each.info().state == gompd.TaskState.BLOCKED]
        [hold] = blocked.dependences()
    assert hold.address == space.target.lookup_symbol("slots", None) + 8
    assert space.task(hold.predecessor).info().state == gompd.TaskState.QUEUED
    assert blocked.function() == blocked.info().function


def test_handles_compare_by_entity(space):
    thread = actor(space, 1)
    kind = gompd.ThreadIdKind.PTHREAD
    same = [thread, actor(space, 1), copy.copy(thread), thread.region().thread(1),
            space.thread(thread.native_id(kind), kind)]
    assert len(set(same)) == 1
    other = actor(space, 2)
    assert thread != other and (thread < other) != (other < thread)
    assert thread.region() == other.region() == space.region(thread.info().region) != thread


def test_handles_release_themselves(space, monkeypatch):
    live = set()
    libc = gompd.callbacks.libc
    malloc, free = libc.malloc, libc.free
    monkeypatch.setattr(libc, "malloc", lambda size: live.add(at := malloc(size)) or at)
    monkeypatch.setattr(libc, "free", lambda at: (live.discard(getattr(at, "value", at)), free(at)))
    second = space.library.open(space.target)
    kept = second.threads()[1]
    second.control_vars(), second.states(), second.icvs, second.thread_id_kinds()
    counts = []
    for _ in range(2):  # the first round may fill the library's caches
        kept.region().members(), kept.task().icv_string("run-sched-var")
        counts.append(len(live))
    assert counts[0] == counts[1] > 0
    second.close()
    assert live == set()
    with pytest.raises(gompd.StaleHandle):
        kept.info()


def test_codes_become_exceptions(space):
    thread = actor(space, 1)
    for error, call in (
        (gompd.Unavailable, lambda: space.thread(1)),
        (gompd.BadInput, lambda: thread.region().thread(4)),
        (gompd.BadInput, lambda: thread.region().thread(1 << 32)),
        (gompd.BadInput, lambda: thread.icv("no-such-var")),
        (gompd.Incompatible, lambda: thread.icv("levels-var")),
        (gompd.Incompatible, lambda: space.icv("affinity-format-var")),
        (gompd.Unsupported, thread.tool_data),
        (gompd.Unsupported, lambda: space.device(space.target, 2, b"1234")),
        (gompd.NeedsStateTracking, space.held_locks),
    ):
        with pytest.raises(error):
            call()


def test_a_refusal_says_why():
    class Empty(gompd.Target):
        def read_memory(self, address, size):
            raise gompd.ReadError()

        def lookup_symbol(self, name, module):
            return None

    with pytest.raises(gompd.Incompatible, match="libgomp"):
        gompd.Library().open(Empty())


def test_a_targets_own_exception_comes_out_of_the_call(space, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(space.target, "read_memory", lambda address, size: 1 / 0)
        space.regions()
    assert len(space.regions()) == 4


def test_ctrl_c_during_a_call_comes_out_of_it(space, monkeypatch):
    read = space.target.read_memory

    def interrupted(address, size):
        signal.raise_signal(signal.SIGINT)
        return read(address, size)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(space.target, "read_memory", interrupted)
            space.regions()
    finally:
        signal.signal(signal.SIGINT, previous)
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, ())
    assert len(space.regions()) == 4


def test_with_the_agent(agent_space):
    space, target = agent_space, agent_space.target
    lock = target.lookup_symbol("cells", None) + 12
    assert actor(space, 1).state() == (gompd.State.WAIT_LOCK, lock)
    assert actor(space, 1).wait().holder == target.actor(0)
    assert [(each.kind, each.holder) for each in space.held_locks()] == [
        (gompd.WaitKind.LOCK, target.actor(0)), (gompd.WaitKind.CRITICAL, target.actor(0))]
    assert space.agent_info().locks_full is False
    leave, enter = actor(space, 1).task().frames()
    assert leave.address > enter.address > 0
    assert space.event_breakpoint(gompd.Event.TASK_START) == target.lookup_symbol(
        "gompd_bp_task_start", None)
    assert space.event_info(target.actor(1)) is None
    with pytest.raises(gompd.Unsupported):
        space.set_event(gompd.Event.FLUSH)


def test_a_script_in_gdb(start):
    out = examine(start, settling("scene.c", "-O0"), ACTORS, select(5), "up 2",
                  ("region", "python print(gompd.gdb.selected_thread().region().info().level)"),
                  ("states", "python print({gompd.gdb.gdb_thread(t).num: t.state()[0].name "
                             "for t in gompd.gdb.runtime().threads()})"),
                  ("same", "python print(gompd.gdb.selected_thread() in "
                           "gompd.gdb.runtime().threads())"), SELECTION)
    ids = out.value(ACTORS)
    assert out["region"] == "2"
    assert [out.value("states")[id] for id in ids[1:4]] == ["WAIT_LOCK", "WAIT_CRITICAL",
                                                            "WORK_PARALLEL"]
    assert out["same"] == "True"
    assert out.value(SELECTION) == (ids[5], 2)
