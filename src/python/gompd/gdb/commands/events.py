"""Breakpoints on the agent's events, and serializing a region.

An event's breakpoint is an ordinary one on the function that the agent calls for it, so GDB's own
commands list, disable and delete it.  The agent's switches are kept in step with those breakpoints.
"""

from __future__ import annotations

import contextlib
from typing import Iterable, NamedTuple

import gdb

from ...enums import Event
from ...errors import BadInput, Error, NeedsStateTracking, Unavailable, Unsupported
from ...listings.words import standing_of
from ..look import looking
from ..process import Process, has_process, selected_process
from ..source import construct_at
from ..stacks import thread_id
from ..strings import output_of, path_of, warn, write
from .agent import is_loaded, require_agent
from .base import Command

_INLINE = (Event.SINGLE_END, Event.MASTER_BEGIN, Event.MASTER_END, Event.FLUSH)
# The last thread to arrive raises these for its whole team.
_TEAM_WIDE = (Event.EXPLICIT_BARRIER_ALL_ENTERED, Event.IMPLICIT_BARRIER_ALL_ENTERED)
# The standard's own breakpoints, which need no switch.
_STANDARD = ("parallel-begin", "parallel-end", "teams-begin", "teams-end", "target-begin",
             "target-end", "thread-end")
_EVENTS: dict[str, Event | None] = {
    **{event.name.lower().replace("_", "-"): event for event in Event},
    **dict.fromkeys(_STANDARD),
}
_AGENT_READY = "ompd_dll_locations_valid"
_DISABLED = "The agent records nothing in this process: run it again without OMP_DEBUG=disabled."


class _Watch(NamedTuple):
    name: str
    thread: gdb.InferiorThread | None


class _AgentReady(gdb.Breakpoint):
    """Sets the switches in a new process, before its first event."""

    def stop(self) -> bool:
        SWITCHES.update(starting=True)
        return False


class _Switches:
    def __init__(self) -> None:
        self.watches: dict[gdb.Breakpoint, _Watch] = {}
        self.serialize_at_start = False
        self._on: dict[Process, set[tuple[Event, int | None]]] = {}
        self._ready: _AgentReady | None = None

    def connect(self) -> None:
        gdb.events.breakpoint_deleted.connect(self._deleted)
        gdb.events.breakpoint_modified.connect(self._modified)
        gdb.events.new_objfile.connect(self._loaded)
        gdb.events.stop.connect(self._stopped)

    def _deleted(self, point: gdb.Breakpoint) -> None:
        if self.watches.pop(point, None):
            self.update()

    def _modified(self, point: gdb.Breakpoint) -> None:
        if point in self.watches:
            self.update()

    def _loaded(self, event: gdb.NewObjFileEvent) -> None:
        if "gompd-agent" in path_of(event.new_objfile):
            self._await_agent()

    def _await_agent(self) -> None:
        if self._ready is None and (self.watches or self.serialize_at_start):
            self._ready = _AgentReady(_AGENT_READY, internal=True)

    def _stopped(self, event: gdb.StopEvent) -> None:
        if not self.watches and not self._on:
            return
        self.update()
        hit = [point for point in getattr(event, "breakpoints", ()) if point in self.watches]
        if hit:
            with contextlib.suppress(Error, gdb.error):
                _announce(self.watches[hit[0]].name)

    def apply(self, starting: bool = False) -> None:
        """Raises if the process has the agent but cannot be told."""
        if not is_loaded():
            return
        self._await_agent()
        process = selected_process()
        with process.target.stopped(running_ok=starting):
            lwps = {thread: lwp for lwp, thread in process.target.stacks.threads.items()}
            wanted = set()
            for point, (name, thread) in self.watches.items():
                event = _EVENTS[name]
                if point.enabled and event is not None and (thread is None or thread in lwps):
                    wanted.add((event, lwps.get(thread)))
            self._on = {old: on for old, on in self._on.items() if old.target.is_valid()}
            for space, _ in process.runtimes():
                if wanted != self._on.get(process, set()) or starting:
                    for event in {event for event, _ in self._on.get(process, ())}:
                        space.set_event(event, False)
                    for event, lwp in wanted:
                        space.set_event(event, True, lwp)
                if any(watch.name == "parallel-begin" for watch in self.watches.values()):
                    space.set_hold_workers()
                if self.serialize_at_start:
                    space.serialize_next_region()
            self._on[process], self.serialize_at_start = wanted, False

    def update(self, starting: bool = False) -> None:
        try:
            self.apply(starting)
        except Unavailable:
            pass  # it is running, or has no libgomp yet: the next stop or the agent's start will do
        except NeedsStateTracking:
            if starting:
                warn(_DISABLED)
        except (Error, gdb.error) as error:
            if starting:
                warn(f"OpenMP events could not be turned on: {error}")


SWITCHES = _Switches()


def _announce(name: str) -> None:
    """Says what the event is about, and selects the program's frame in place of the agent's."""
    with looking() as look:
        thread, about = look.selected_thread(), ""
        info = look.spaces()[0].event_info(thread.lwp) if name.startswith("task-") else None
        if info is not None and info.object:
            about = f" of the task in {construct_at(look.process.target.modules, info.object)}"
        standing = f"  {standing_of(look, thread)}." if thread.role else ""
        region = look.report.regions.get(thread.region)
        end = look.end_level(thread.lwp, region) if region else None
        level = look.program_level(thread.lwp, 0, end)
    write([f"OpenMP event {name}{about}.{standing}"])
    if level:
        gdb.execute(f"frame level {level}")


def _threads() -> dict[str, gdb.InferiorThread]:
    threads = reversed(gdb.selected_inferior().threads())
    return {name: thread for thread in threads for name in (thread_id(thread), str(thread.num))}


class _AgentCommand(Command):
    def thread_clause(self, words: list[str]) -> gdb.InferiorThread | None:
        if not words:
            return None
        if len(words) != 2 or words[0] != "thread":
            raise self.misused()
        if words[1] not in _threads():
            raise BadInput(f'There is no thread {words[1]}: see "info omp threads".')
        return _threads()[words[1]]

    @staticmethod
    def clause_choices(before: list[str]) -> Iterable[str]:
        return _threads() if before == ["thread"] else () if before else ("thread",)


class Break(_AgentCommand):
    """Stop at an OpenMP event.  Needs the agent ("help set omp agent").
Usage: omp break EVENT [thread ID]

ID is GDB's thread id.  The breakpoint is listed, disabled and deleted like any other.  Events:

  parallel-begin, parallel-end, thread-begin, thread-end
  teams-begin, teams-end, target-begin, target-end
  task-create, task-start, task-finish, taskwait-enter, taskwait-exit
  explicit-barrier-enter, explicit-barrier-all-entered, explicit-barrier-exit
  implicit-barrier-enter, implicit-barrier-all-entered, implicit-barrier-exit
  critical-begin, critical-enter, critical-exit
  ordered-begin, ordered-enter, ordered-exit
  atomic-begin, atomic-exit, single-begin

"begin" is before the wait and "enter" after it.  The barrier after a static loop or a single
construct counts as explicit, since GCC emits the same call for it."""

    name = "omp break"
    category = gdb.COMMAND_BREAKPOINTS

    def choices(self, before: list[str]) -> Iterable[str]:
        if before:
            return self.clause_choices(before[1:])
        return [name for name, event in _EVENTS.items() if event not in _INLINE]

    def run(self, argument: str) -> None:
        name, *clause = argument.split() or [""]
        if name not in _EVENTS:
            raise self.misused(f'There is no event "{name}": "help omp break" lists them.'
                               if name else "")
        event, thread = _EVENTS[name], self.thread_clause(clause)
        if event in _INLINE:
            raise Unsupported(f"GCC compiles {name} inline, so there is no event: set a "
                              "breakpoint on its line.")
        require_agent(self.name)
        function = f"{'ompd' if event is None else 'gompd'}_bp_{name.replace('-', '_')}"
        only = "" if thread is None or event in _TEAM_WIDE else f" thread {thread_id(thread)}"
        output_of(f"with breakpoint pending on -- break -qualified -function {function}{only}")
        point = max(gdb.breakpoints(), key=lambda each: each.number)
        SWITCHES.watches[point] = _Watch(name, thread)
        try:
            with contextlib.suppress(Unavailable):
                SWITCHES.apply()
        except Error as error:
            point.delete()
            raise Error(_DISABLED) if isinstance(error, NeedsStateTracking) else error
        whose = "" if thread is None else f" of thread {thread_id(thread)}"
        when = "" if is_loaded() else ", from the next run"
        write([f"Breakpoint {point.number} at OpenMP event {name}{whose}{when}."])


class Serialize(_AgentCommand):
    """Run the next parallel region with one thread.  Needs the agent ("help set omp agent").
Usage: omp serialize [thread ID | off]

With "thread ID" (GDB's id), it is the next region which that thread starts.  "off" withdraws every
request.  Later regions get their usual teams."""

    name = "omp serialize"
    category = gdb.COMMAND_RUNNING

    def choices(self, before: list[str]) -> Iterable[str]:
        return self.clause_choices(before) if before else ("thread", "off")

    def run(self, argument: str) -> None:
        on = argument != "off"
        thread = self.thread_clause(argument.split()) if on else None
        require_agent(self.name)
        if not has_process() or not is_loaded():
            SWITCHES.serialize_at_start = on
            which = "first region of the next run"
        else:
            self._request(thread, on)
            which = "next region" + (f" that thread {thread_id(thread)} starts" if thread else "")
        write([f"The {which} will have {'one thread' if on else 'its usual team'}."])

    @staticmethod
    def _request(thread: gdb.InferiorThread | None, on: bool) -> None:
        process = selected_process()
        with process.target.stopped():
            threads = process.target.stacks.threads
            lwps = [lwp for lwp, each in threads.items() if each is thread or not on]
            try:
                for space, _ in process.runtimes():
                    if thread is None:
                        space.serialize_next_region(on)
                    for lwp in lwps:
                        with contextlib.suppress(*() if on else (Unavailable,)):
                            space.serialize_next_region(on, lwp)
            except NeedsStateTracking:
                raise Error(_DISABLED) from None
