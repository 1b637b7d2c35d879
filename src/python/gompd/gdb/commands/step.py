"""Steps into the body of a region or task, with breakpoints alone."""

from __future__ import annotations

import contextlib
from typing import Iterator, NamedTuple, cast

import gdb

from ...enums import Construct, TaskKind
from ...errors import Error, Incomplete, Unavailable, Unsupported
from ...handles import Task, Thread
from ...listings.words import standing_of
from ...records import EntryPoint
from ..look import Look, looking
from ..modules import Modules
from ..process import AGENT_MARKER, has_process
from ..registers import read_argument
from ..source import OUTLINED, construct_at, first_line, rows
from ..stacks import frames_from
from ..strings import quietly, write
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
    hits: list[int] = []

    def record(stop: gdb.StopEvent) -> None:
        stops.append(stop)
        # A temporary breakpoint is gone by the time that the command returns.
        hits[:] = [point.number for point in getattr(stop, "breakpoints", ()) if point.visible]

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
    if pc in expected:
        return pc
    if hits:
        raise _Diverted(f"{said}Breakpoint {hits[0]} was hit first.")
    return None


class _Call(NamedTuple):
    construct: Construct
    body: int
    return_address: int


def _entry_points(look: Look) -> dict[int, EntryPoint]:
    """By address.  The agent's wrappers are among them, since they pass on another body."""
    modules = [runtime.module for runtime in look.process.runtimes()]
    modules += look.process.target.modules.defining(AGENT_MARKER)
    return {address: entry for entry in look.spaces()[0].library.entry_points()
            for module in modules for address in module.definitions(entry.name)}


def _function_start(modules: Modules, pc: int, outlined: bool = False) -> int | None:
    symbol = modules.symbol_at(pc)
    return symbol.start if symbol and (OUTLINED in symbol.name or not outlined) else None


def _is_in_set_up(entry: int, pc: int) -> bool:
    """Whether an outlined body has run nothing but its set-up, which has the directive's line."""
    return len({row.line for row in rows(entry) if entry <= row.pc <= pc}) == 1


def _finish_line(modules: Modules, addresses: list[int]) -> int | None:
    """Like "next", until it reaches one of `addresses`.  Optimized code mixes a directive's
    instructions with those of other lines, so that one "next" can stop short of its call."""
    here, pc = gdb.selected_frame().find_sal(), gdb.selected_frame().pc()
    table = here.symtab.linetable() if here.symtab else ()
    starts = {row.pc: _function_start(modules, row.pc) for row in table if row.line == here.line}
    is_directive = any(_function_start(modules, each, outlined=True) == each
                       and first_line(each) == here.line for each in starts)
    function = _function_start(modules, pc)
    end = max((each for each, start in starts.items() if start == function), default=0)
    while (address := _resume("next", addresses)) is None and is_directive:
        previous, pc = pc, gdb.newest_frame().pc()
        # GCC often gives the call itself an earlier line.
        is_past = pc > end and gdb.newest_frame().find_sal().line >= here.line
        if is_past or pc <= previous or _function_start(modules, pc) != function:
            break
    return address


def _run_to_call(modules: Modules, entries: dict[int, EntryPoint]) -> _Call | None:
    """Runs the line until it calls one of `entries`."""
    with _breakpoints(list(entries), gdb.selected_thread()):
        address = _finish_line(modules, list(entries))
    if address is None:
        return None
    frame, entry = gdb.newest_frame(), entries[address]
    body = read_argument(frame, entry.body_argument)
    if body is None:
        raise Unsupported("gompd cannot read a call's arguments on this architecture.")
    while frame.type() == gdb.INLINE_FRAME or frame.older().type() == gdb.TAILCALL_FRAME:
        frame = frame.older()
    return _Call(entry.construct, body, frame.older().pc())


def _children(thread: Thread, parent: int | None, region_id: int | None) -> set[int]:
    infos = []
    with thread.space.frozen(), contextlib.suppress(Error):  # a queue may be half changed
        region = thread.space.region(region_id or 0)
        for listed in (region.running_tasks, region.pending_tasks):
            try:
                tasks = listed()
            except Incomplete as error:
                tasks = cast("list[Task]", error.partial)
            infos += [task.info() for task in tasks]
    return {info.id for info in infos if info.parent == parent and info.kind == TaskKind.DEFERRED}


def _run_to_task(call: _Call) -> None:
    """Any thread may run the new task, and may run others with the same body before it."""
    with looking() as look:
        handle = look.selected_handle()
        creator = handle.info()
        older = _children(handle, creator.task, creator.region)
    new: set[int] | None = None  # known once the call has returned
    with _breakpoints([call.body], None), contextlib.ExitStack() as until_return:
        until_return.enter_context(_breakpoints([call.return_address], gdb.selected_thread()))
        while True:
            address = _resume("continue", [call.body, call.return_address])
            with looking() as look:
                if address == call.return_address:
                    new = _children(handle, creator.task, creator.region) - older
                    until_return.close()
                    continue
                task = look.selected_handle().task()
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
            elif look.selected_lwp == creator.lwp:
                return


def _run_to_body(body: int, thread: gdb.InferiorThread | None) -> None:
    with _breakpoints([body], thread):
        while _resume("continue", [body]) is None:
            pass


class _Event(NamedTuple):
    """What the selected thread does next, if it has stopped at an event."""

    body: int | None = None  # that it is about to run
    call: _Call | None = None  # that creates a task
    resumes: int | None = None  # where it goes on once it has left the runtime


def _event(look: Look) -> _Event:
    symbol = look.target.symbol_at(gdb.newest_frame().pc())
    if symbol is None or not symbol.name.startswith(("gompd_bp_", "ompd_bp_")):
        return _Event()
    pcs, thread = [each.pc() for each in frames_from(gdb.newest_frame())], look.selected_handle()
    resumes = next((pc for pc in pcs if not thread.space.is_runtime_code(pc)), None)
    event = thread.space.event_info(thread.id)
    subject = event.object if event else None
    if symbol.name in ("ompd_bp_parallel_begin", "gompd_bp_task_start"):
        region = thread.region()
        return _Event(subject or (region.info().function if region else None), None, resumes)
    if symbol.name == "gompd_bp_task_create" and resumes and subject:
        return _Event(None, _Call(Construct.TASK, subject, resumes), resumes)
    return _Event(resumes=resumes)


def _enter_body() -> int | None:
    """Runs the program into a body, and gives that."""
    with looking() as look:
        if look.process.target.is_core:
            raise Unavailable("A core file cannot run.")
        modules, entries = look.process.target.modules, _entry_points(look)
        body, call, resumes = _event(look)
        # A breakpoint on a directive's line may be at the start of its body already.
        pc = gdb.newest_frame().pc()
        inside = _function_start(modules, pc, outlined=True)
    if body is not None:
        _run_to_body(body, gdb.selected_thread())
    elif inside and _is_in_set_up(inside, pc):
        body = inside
    else:
        if resumes is not None and call is None:
            _run_to_body(resumes, gdb.selected_thread())
        call = call or _run_to_call(modules, entries)
        if call is None:
            return None
        body = call.body
        if call.construct in (Construct.TASK, Construct.TASKLOOP):
            _run_to_task(call)
        else:
            # The thread that starts a region runs its body too, unless it is a deferred target.
            anywhere = call.construct == Construct.TARGET
            _run_to_body(body, None if anywhere else gdb.selected_thread())
    if _is_in_set_up(body, gdb.newest_frame().pc()):
        _resume("next", [])
    return body


def _arrival(look: Look, body: int) -> str:
    thread = look.selected_thread()
    region = look.report.regions.get(thread.region)
    sentence = f"{standing_of(look, thread)}."
    if region and region.body and int(region.body.pc, 16) == body:
        return sentence
    where = construct_at(look.process.target.modules, body)
    return f"In the body of the construct in {where}.  {sentence}"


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
