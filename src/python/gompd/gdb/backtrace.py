"""The frame filter: hides the runtime's frames and labels outlined functions."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterable, Iterator

import gdb
from gdb.FrameDecorator import FrameDecorator, FrameVars

from ..errors import Error
from ..host import Report
from ..listings.text import short_name
from ..listings.words import wait_of
from .look import Look, looking
from .strings import decoded, host_string, output_of, shown

Filter = Callable[[Iterable[Any]], Iterator[Any]]

MAX_NAME = 200  # a longer one loses its template arguments


def _or_else(usual: Callable[[], Any], direct: Callable[[], Any]) -> Any:
    try:
        return usual()
    except UnicodeDecodeError:
        return direct()


class _Shown(FrameDecorator):
    """A frame under another name, if one is given, and in text that GDB can encode."""

    def __init__(self, base: Any, name: str | None) -> None:
        super().__init__(base)
        self._name = name
        # GDB's own decorator repeats a C++ function's parameters after its name.
        if name is None and type(base) is FrameDecorator:
            self._name = decoded(base.inferior_frame().name) or "??"

    def function(self) -> Any:
        if self._name is None:
            return super().function()
        return shown(short_name(self._name) if self._name[MAX_NAME:] else self._name)

    # GDB's own decorator asks for the file's name in each of these.

    def filename(self) -> str | None:
        path = host_string(super().filename)
        return shown(path) if path else None

    def line(self) -> Any:
        return _or_else(super().line, lambda: self.inferior_frame().find_sal().line)

    def frame_args(self) -> Any:
        return _or_else(super().frame_args, FrameVars(self.inferior_frame()).fetch_frame_args)

    def frame_locals(self) -> Any:
        return _or_else(super().frame_locals, FrameVars(self.inferior_frame()).fetch_frame_locals)


def thread_filter(look: Look, lwp: int, first_level: int | None = None) -> Filter:
    """Gives the filter for one thread's frames, which is used after the look, as GDB unwinds.
    Without `first_level` frame 0 always stays, as front ends expect."""
    stack, thread = look.stack(lwp), look.report.threads[lwp]
    top = (f"[OpenMP: waiting {wait_of(look, thread)}]" if thread.wait
           else "[OpenMP: idle]" if thread.state == "idle" else "[OpenMP runtime]")

    def show(decorators: Iterable[Any]) -> Iterator[Any]:
        for decorator in decorators:
            frame = decorator.inferior_frame()
            if frame.level() >= (first_level or 0) and not stack.is_hidden(frame.pc()):
                inlined = frame.type() == gdb.INLINE_FRAME
                yield _Shown(decorator, None if inlined else stack.label(frame.pc()))
            elif first_level is None and frame.level() == 0:
                yield _Shown(decorator, top)

    return show


class FrameFilter:
    name = "gompd"
    priority = 100

    def __init__(self) -> None:
        self.enabled = False
        self._view: Filter | None = None
        self._reports: dict[object, Report] = {}  # so that "thread apply all bt" reads once

    def connect(self) -> None:
        gdb.frame_filters[self.name] = self
        for change in (gdb.events.cont, gdb.events.memory_changed, gdb.events.register_changed,
                       gdb.events.new_thread, gdb.events.new_objfile, gdb.events.exited):
            change.connect(lambda _event: self._reports.clear())

    def filter(self, decorators: Iterable[Any]) -> Iterable[Any]:
        view = self._view
        if view is None:
            # Whatever is wrong, the user still gets a backtrace; the commands say what it is.
            with contextlib.suppress(Error, gdb.error), looking() as look:
                look.report = self._reports.get(look.target) or look.report
                self._reports[look.target] = look.report
                view = thread_filter(look, look.selected_thread().lwp)
        return view(decorators) if view else (_Shown(each, None) for each in decorators)

    def backtrace(self, view: Filter, options: str) -> str:
        """GDB's own backtrace of the selected thread, through `view`."""
        enabled, self.enabled, self._view = self.enabled, True, view
        try:
            return output_of(f"backtrace {options}")
        finally:
            self.enabled, self._view = enabled, None


FILTER = FrameFilter()
