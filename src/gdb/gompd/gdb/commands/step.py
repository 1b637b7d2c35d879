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
from ..modules import function_addresses, quietly
from ..places import first_line
from ..process import has_process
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


def _run_to_call(entry_points: list[EntryPoint], look: Look) -> _Call | None:
    """Runs the line until it calls libgomp, or the agent's wrapper, with a body."""
    entries = {module.find(entry.name): entry for entry in entry_points
               for module in map(look.target.modules.at, function_addresses(entry.name)) if module}
    addresses = [address for address in entries if address]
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


def _run_to_body(call: _Call) -> None:
    if call.construct in (Construct.TASK, Construct.TASKLOOP):
        _run_to_task(call)
    else:
        # The thread that starts a region runs its body too, unless it is a deferred target.
        thread = None if call.construct == Construct.TARGET else gdb.selected_thread()
        with _breakpoints([call.body], thread):
            while _resume("continue", [call.body]) is None:
                pass
    directive, here = first_line(call.body), gdb.newest_frame().find_sal()
    if directive is not None and here.line == directive[1]:
        _resume("next", [])


class Step(Command):
    """Step into the body of the region or task that starts on this line.
Usage: omp step

For a region, this thread stops at the body's first line, as number 0 of the new team.  For a task,
the program runs until that task starts, on whichever thread.  If the line starts neither, this
steps over it like "next".  It does not need the agent."""

    name = "omp step"
    category = gdb.COMMAND_RUNNING

    def run(self, argument: str) -> None:
        self.no_argument(argument)
        with looking() as look:
            if look.target.is_core:
                raise Unavailable("A core file cannot run.")
            entry_points = look.runtimes[0].space.library.entry_points()
        try:
            call = _run_to_call(entry_points, look)
            if call is None:
                sentence = "No region or task started on that line."
            else:
                _run_to_body(call)
                with looking() as look:
                    sentence = (f"In the {call.construct.name.lower()} construct of "
                                f"{look.places.of_body(call.body)}.  "
                                f"{standing_of(look, look.selected_thread())}.")
        except _Diverted as reason:
            sentence = str(reason)
        write(sentence.splitlines())
        if has_process():
            gdb.execute("frame")
