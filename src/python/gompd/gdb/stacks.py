"""Threads' registers and frames at one stop."""

from __future__ import annotations

import itertools
from typing import Iterator

import gdb

from .. import procfs
from ..errors import Error
from ..target import Frame, Registers
from .registers import RegisterReader

READ_AHEAD = 256  # frames; changing threads empties GDB's frame cache, so coming back is slow


def thread_id(thread: gdb.InferiorThread) -> str:
    """As `info threads` shows it."""
    inferiors = gdb.inferiors()
    if len(inferiors) == 1 and inferiors[0].num == 1:
        return str(thread.num)
    return f"{thread.inferior.num}.{thread.num}"


def local_pid(inferior: gdb.Inferior) -> int | None:
    """None unless it is alive on this machine."""
    return int(inferior.pid) if inferior.connection.type == "native" else None


def frames_from(frame: gdb.Frame | None) -> Iterator[gdb.Frame]:
    """`frame` and those outside it, as far as they can be unwound."""
    while frame is not None:
        yield frame
        try:
            frame = frame.older()
        except gdb.error:
            return


def frame_at(level: int) -> gdb.Frame | None:
    """Of the selected thread."""
    return next(itertools.islice(frames_from(gdb.newest_frame()), level, None), None)


class _Stack:
    """The selected thread's registers, and its machine frames as far as they are unwound."""

    def __init__(self, reader: RegisterReader) -> None:
        self.frames: list[Frame] = []
        self.handles: list[gdb.Frame] = []
        self.levels: list[int] = []  # GDB's level of the innermost frame that each stands for
        self.ended = False
        self.broken = False
        self.registers: Registers | None = None
        self._steps = self._walk(reader)

    def _walk(self, reader: RegisterReader) -> Iterator[None]:
        first_level, interrupted = 0, False
        try:
            frame = gdb.newest_frame()
            self.registers = reader.read(frame)
            for level in itertools.count():
                kind = frame.type()
                if kind not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                    self.frames.append(Frame(frame.pc(), reader.stack_pointer(frame), interrupted))
                    self.handles.append(frame)
                    self.levels.append(first_level)
                    first_level, interrupted = level + 1, kind != gdb.NORMAL_FRAME
                    yield
                older = frame.older()
                if older is None:
                    break
                frame = older
            self.broken = frame.unwind_stop_reason() not in (gdb.FRAME_UNWIND_NO_REASON,
                                                             gdb.FRAME_UNWIND_OUTERMOST)
        except gdb.error:
            self.broken = True
        self.ended = True

    def unwind(self, count: int) -> None:
        """Until it has `count` frames.  Its thread must be selected."""
        while len(self.frames) < count and not self.ended:
            next(self._steps, None)


class Stacks:
    """Selects threads as it needs to; `restore` puts the user's selection back."""

    def __init__(self, inferior: gdb.Inferior) -> None:
        threads = sorted(inferior.threads(), key=lambda thread: thread.num)
        self.threads = {thread.ptid[1] or thread.ptid[0]: thread for thread in threads}
        self.pid = procfs.inner_id(local_pid(inferior), inferior.pid)
        if self.pid != inferior.pid:
            self.threads = {procfs.inner_id(inferior.pid, lwp): thread
                            for lwp, thread in self.threads.items()}
        self._reader = RegisterReader(inferior.architecture())
        self._stacks: dict[int, _Stack] = {}
        self._thread = gdb.selected_thread()
        self._frame: gdb.Frame | None = None
        self._moved = False
        self.selected_lwp = next((lwp for lwp, thread in self.threads.items()
                                  if thread is self._thread), None)

    def select(self, lwp: int) -> None:
        if not self._moved and self._thread is not None and self._thread.is_stopped():
            self._frame = gdb.selected_frame()
        self._moved = True
        if gdb.selected_thread() is not self.threads[lwp]:
            self.threads[lwp].switch()

    def restore(self) -> None:
        if self._moved and self._thread is not None and self._thread.is_valid():
            self._thread.switch()
            if self._frame is not None and self._frame.is_valid():
                self._frame.select()
        self._moved = False

    def selected_level(self) -> int:
        """Of the frame that the user has selected."""
        self.restore()
        return int(gdb.selected_frame().level())

    def _stack(self, lwp: int, index: int) -> _Stack:
        """Unwound past that frame, if it has one."""
        if lwp not in self.threads:
            raise Error(f"GDB knows no thread with LWP {lwp}")
        stack = self._stacks.get(lwp) or self._stacks.setdefault(lwp, _Stack(self._reader))
        if index >= len(stack.frames) and not stack.ended:
            self.select(lwp)
            stack.unwind(max(READ_AHEAD, 2 * index))
        return stack

    def registers(self, lwp: int) -> Registers | None:
        return self._stack(lwp, 0).registers if lwp in self.threads else None

    def frame(self, lwp: int, index: int) -> Frame | None:
        stack = self._stack(lwp, index)
        if index < len(stack.frames):
            return stack.frames[index]
        if stack.broken:
            raise Error("GDB could not unwind the stack")
        return None

    def frame_register(self, lwp: int, index: int, number: int) -> int | None:
        if self.frame(lwp, index) is None:
            return None
        self.select(lwp)
        return self._reader.read_one(self._stacks[lwp].handles[index], number)

    def stack_pointers(self) -> dict[int, int]:
        return {lwp: top.sp for lwp in self.threads for top in self._stack(lwp, 0).frames[:1]}

    def level_of(self, lwp: int, index: int) -> int | None:
        """GDB's number for a machine frame, or for the innermost function inlined into it."""
        return None if self.frame(lwp, index) is None else self._stacks[lwp].levels[index]
