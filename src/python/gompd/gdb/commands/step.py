"""Steps into the body of a region or task, with breakpoints alone."""

from __future__ import annotations

import contextlib
from typing import Iterator, NamedTuple

import gdb

from ...enums import Construct, TaskKind
from ...errors import Unavailable, Unsupported
from ...records import EntryPoint
from ..describe import standing_of
from ..look import Look, looking
from ..machine import read_argument
from ..modules import quietly
from ..places import is_in_set_up
from ..process import AGENT_MARKER, has_process
from ..text import write
from .base import Command


class _Diverted(Exception):
    """The program stopped for another reason, or ended."""


@contextlib.contextmanager
def _breakpoints(addresses: list[int], thread: gdb.InferiorThread | None) -> Iterator[None]:
    points = []
    try:
        for address in addresses:
            points.append(gdb.Breakpoint(f"*{address:#x}", internal=True))
            points[-1].silent = True
            if thread is not None:
                points[-1].thread = thread.global_num
        yield
    finally:
        for point in points:
            if point.is_valid():
                point.delete()


def _resume(command: str, expected: list[int]) -> int | None:
    """Gives the expected address at which it stopped, or None if the command ran to its end."""
    stops: list[gdb.StopEvent] = []
    record = stops.append
    gdb.events.stop.connect(record)
    try:
        said = quietly(command)
    finally:
        gdb.events.stop.disconnect(record)
    if not has_process() or not stops:
        raise _Diverted(f"{said}The program ended first.")
    if isinstance(stops[-1], gdb.SignalEvent):
        raise _Diverted(f"{said}The program received {stops[-1].stop_signal} first.")
    pc = int(gdb.newest_frame().pc())
    visible = [point for point in getattr(stops[-1], "breakpoints", ()) if _is_users(point)]
    if pc in expected:
        return pc
    if visible:
        raise _Diverted(f"{said}Breakpoint {visible[0].number} was hit first.")
    return None


def _is_users(point: gdb.Breakpoint) -> bool:
    return bool(point.is_valid() and point.visible)


class _Call(NamedTuple):
    construct: Construct
    body: int
    return_address: int


def _entry_points(look: Look) -> dict[int, EntryPoint]:
    """By address.  The agent's wrappers are among them, since they pass on another body."""
    modules = [runtime.module for runtime in look.runtimes]
    modules += look.process.modules_defining(AGENT_MARKER)
    return {address: entry for entry in look.runtimes[0].space.library.entry_points()
            for module in modules for address in module.definitions(entry.name)}


def _run_to_call(entries: dict[int, EntryPoint]) -> _Call | None:
    """Runs the line until it calls one of `entries`."""
    addresses = list(entries)
    with _breakpoints(addresses, gdb.selected_thread()):
        address = _resume("next", addresses)
    if address is None:
        return None
    frame, entry = gdb.newest_frame(), entries[address]
    body = read_argument(frame, entry.body_argument)
    if body is None:
        raise Unsupported("gompd cannot read a call's arguments on this architecture.")
    while frame.type() == gdb.INLINE_FRAME or frame.older().type() == gdb.TAILCALL_FRAME:
        frame = frame.older()
    return _Call(entry.construct, body, frame.older().pc())


def _children(look: Look, parent: int | None, region_id: int | None) -> set[int]:
    region = look.regions.get(region_id or 0)
    if region is None:
        return set()
    tasks = look.listed(region.handle.running_tasks) + look.listed(region.handle.pending_tasks)
    infos = (look.readable(task.info) for task in tasks)
    return {info.id for info in infos
            if info and info.parent == parent and info.kind == TaskKind.DEFERRED}


def _run_to_task(call: _Call) -> None:
    """Any thread may run the new task, and may run others with the same body before it."""
    with looking() as look:
        creator = look.selected_thread().info
        older = _children(look, creator.task, creator.region)
    new: set[int] | None = None  # known once the call has returned
    with _breakpoints([call.body], None), contextlib.ExitStack() as until_return:
        until_return.enter_context(_breakpoints([call.return_address], gdb.selected_thread()))
        while True:
            address = _resume("continue", [call.body, call.return_address])
            with looking() as look:
                if address == call.return_address:
                    new = _children(look, creator.task, creator.region) - older
                    until_return.close()
                    continue
                thread = look.selected_thread()
                task = thread.handle.task()
                info = task.info() if task else None
            if address is None or info is None:
                continue
            if new is not None:
                if info.id in new or not new:
                    return
            elif info.kind == TaskKind.DEFERRED:
                if info.parent == creator.task and info.id not in older:
                    return
                older.discard(info.id)  # once it has ended, the new task may get its id
            elif thread.info.lwp == creator.lwp:
                return


def _run_to_body(body: int, thread: gdb.InferiorThread | None) -> None:
    with _breakpoints([body], thread):
        while _resume("continue", [body]) is None:
            pass


def _event_object(look: Look) -> int | None:
    thread = look.selected_thread()
    event = thread.runtime.space.event_info(thread.info.lwp)
    return event.object if event else None


def _program_pc(look: Look) -> int | None:
    """Where the selected thread goes on once it has left the runtime."""
    space, frame = look.runtimes[0].space, gdb.newest_frame()
    while frame is not None and space.is_runtime_code(frame.pc()):
        frame = frame.older()
    return None if frame is None else int(frame.pc())


class _Event(NamedTuple):
    """What the selected thread does next, if it has stopped at an event."""

    body: int | None = None  # that it is about to run
    call: _Call | None = None  # that creates a task
    resumes: int | None = None


def _event(look: Look) -> _Event:
    symbol = look.target.symbol_at(gdb.newest_frame().pc())
    if symbol is None or not symbol.name.startswith(("gompd_bp_", "ompd_bp_")):
        return _Event()
    resumes = _program_pc(look)
    if symbol.name in ("ompd_bp_parallel_begin", "gompd_bp_task_start"):
        return _Event(_event_object(look) or look.selected_region().info.function, None, resumes)
    if symbol.name == "gompd_bp_task_create" and resumes is not None:
        created = _event_object(look)
        if created:
            return _Event(None, _Call(Construct.TASK, created, resumes), resumes)
    return _Event(resumes=resumes)


def _enter_body() -> int | None:
    """Runs the program into a body, and gives that."""
    with looking() as look:
        if look.target.is_core:
            raise Unavailable("A core file cannot run.")
        entries = _entry_points(look)
        body, call, resumes = _event(look)
        # A breakpoint on a directive's line may be at the start of its body already.
        pc = gdb.newest_frame().pc()
        inside = look.target.symbol_at(pc) if look.places.body_at(pc) else None
    if body is not None:
        _run_to_body(body, gdb.selected_thread())
    elif inside is not None and inside.start and is_in_set_up(inside.start, pc):
        body = inside.start
    else:
        if resumes is not None and call is None:
            _run_to_body(resumes, gdb.selected_thread())
        call = call or _run_to_call(entries)
        if call is None:
            return None
        body = call.body
        if call.construct in (Construct.TASK, Construct.TASKLOOP):
            _run_to_task(call)
        else:
            # The thread that starts a region runs its body too, unless it is a deferred target.
            anywhere = call.construct == Construct.TARGET
            _run_to_body(body, None if anywhere else gdb.selected_thread())
    if is_in_set_up(body, gdb.newest_frame().pc()):
        _resume("next", [])
    return body


def _arrival(look: Look, body: int) -> str:
    thread = look.selected_thread()
    region = look.regions.get(thread.info.region or 0)
    sentence = f"{standing_of(look, thread)}."
    if region is not None and region.info.function == body:
        return sentence
    return f"In the body of the construct in {look.places.of_body(body)}.  {sentence}"


class Step(Command):
    """Step into the body of the region or task that starts on this line.
Usage: omp step

For a region, this thread stops at the body's first line, as number 0 of the new team.  For a task,
the program runs until that task starts, on whichever thread.  If the line starts neither, this
steps over it like "next".  It does not need the agent.  At the agent's parallel-begin,
task-create and task-start events, it goes on into that body."""

    name = "omp step"
    category = gdb.COMMAND_RUNNING

    def run(self, argument: str) -> None:
        self.no_argument(argument)
        try:
            body = _enter_body()
            if body is None:
                sentence = "No region or task started on that line."
            else:
                with looking() as look:
                    sentence = _arrival(look, body)
        except _Diverted as reason:
            sentence = str(reason)
        write(sentence.splitlines())
        if has_process():
            gdb.execute("frame")
