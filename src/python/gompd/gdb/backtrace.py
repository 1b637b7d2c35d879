"""The frame filter: hides the runtime's frames and labels outlined functions."""

from __future__ import annotations

import contextlib
from typing import Any, Iterable, Iterator

import gdb
from gdb.FrameDecorator import FrameDecorator

from ..enums import Role, TaskKind
from ..errors import Error
from .describe import activity_of
from .look import Look, OmpThread, looking
from .modules import output_of
from .stacks import code_address

MAX_START_UP_FRAMES = 4  # the C library's and a sanitizer's, outside a worker's first function
MAX_TASK_DEPTH = 256  # of tasks run inside tasks on one thread, whose functions get a label


class _Renamed(FrameDecorator):
    def __init__(self, base: Any, name: str) -> None:
        super().__init__(base)
        self._name = name

    def function(self) -> str:
        return self._name


def _constructs(look: Look, thread: OmpThread) -> dict[str | None, str]:
    """What each outlined function on a thread's stack is the body of."""
    functions = {region.info.function: "parallel" for region in look.regions_of(thread)}
    task = look.readable(thread.handle.task)
    for _ in range(MAX_TASK_DEPTH):
        info = look.readable(task.info) if task else None
        if task is None or info is None:
            break
        explicit = info.kind in (TaskKind.DEFERRED, TaskKind.UNDEFERRED)
        if explicit:
            functions[info.function] = "task"
        elif info.thread_num:
            break  # a worker's stack ends with its implicit task
        task = look.readable(task.scheduling if explicit else task.generating)
    return {look.places.body_at(pc): name for pc, name in functions.items() if pc}


class StackView:
    """How to show one thread's frames.  It is used after the look, as GDB unwinds."""

    def __init__(self, look: Look, lwp: int, first_level: int | None = None) -> None:
        """Without `first_level` frame 0 always stays, as front ends expect."""
        roles = look.roles_of(lwp)
        self._first_level = first_level
        self._places = look.places
        self._is_runtime = look.is_runtime
        self._is_worker = any(role.info.role not in (None, Role.INITIAL) for role in roles)
        self._constructs = {body: construct for role in roles
                            for body, construct in _constructs(look, role).items()}
        activity = activity_of(look, lwp, roles[0] if roles else None)
        shown = activity.waits_for or activity.state == "idle"
        self._top = f"[OpenMP: {activity}]" if shown else "[OpenMP runtime]"

    def _labelled(self, decorator: Any, frame: gdb.Frame, pc: int) -> Any:
        body = None if frame.type() == gdb.INLINE_FRAME else self._places.body_at(pc)
        if body is None:
            # GDB's own decorator repeats a C++ function's parameters after its name.
            plain = type(decorator) is FrameDecorator and frame.language() == "c++"
            return _Renamed(decorator, frame.name()) if plain and frame.name() else decorator
        construct = self._constructs.get(body, "construct")
        return _Renamed(decorator, f"{self._places.owner_of(body)} [{construct}]")

    def apply(self, decorators: Iterable[Any]) -> Iterator[Any]:
        held: list[Any] | None = None  # what follows a runtime frame may be a worker's start-up
        for decorator in decorators:
            frame = decorator.inferior_frame()
            if frame.level() < (self._first_level or 0):
                continue
            pc = code_address(frame)
            if self._is_runtime(pc):
                yield from held or ()
                held = [] if self._is_worker else None
                if self._first_level is None and frame.level() == 0:
                    yield _Renamed(decorator, self._top)
            elif held is not None and len(held) < MAX_START_UP_FRAMES:
                held.append(self._labelled(decorator, frame, pc))
            else:
                yield from held or ()
                held = None
                yield self._labelled(decorator, frame, pc)
        if held and frame.unwind_stop_reason() != gdb.FRAME_UNWIND_OUTERMOST:
            yield from held


class FrameFilter:
    name = "gompd"
    priority = 100

    def __init__(self) -> None:
        self.enabled = False
        self._view: StackView | None = None

    def filter(self, decorators: Iterable[Any]) -> Iterable[Any]:
        view = self._view
        if view is None:
            # Whatever is wrong, the user still gets a backtrace; the commands say what it is.
            with contextlib.suppress(Error, gdb.error), looking() as look:
                if look.stacks.selected_lwp is not None:
                    view = StackView(look, look.stacks.selected_lwp)
        return decorators if view is None else view.apply(decorators)

    def backtrace(self, view: StackView, options: str) -> str:
        """GDB's own backtrace of the selected thread, through `view`."""
        enabled, self.enabled, self._view = self.enabled, True, view
        try:
            return output_of(f"backtrace {options}")
        finally:
            self.enabled, self._view = enabled, None


FILTER = FrameFilter()
