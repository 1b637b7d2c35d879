"""One command's look at the stopped program."""

from __future__ import annotations

import contextlib
import functools
import itertools
from typing import Iterator

import gdb

from ..errors import Error, Unavailable
from ..handles import AddressSpace, Thread
from ..host import Report
from ..inspect_abi import BRIEF
from ..listings.stack import Stack
from ..listings.view import View
from .process import Process, selected_process
from .stacks import frame_at, frames_from, thread_id
from .strings import encoding

MAX_FRAMES = 1024  # of one thread, searched for those of the program


class Look(View):
    debugger = "GDB"
    listing = "info omp"
    agent_remedy = '"set omp agent on" and run again'

    def __init__(self, process: Process) -> None:
        self.process, self.stacks, self.encoding = process, process.target.stacks, encoding()
        self.stack = functools.lru_cache(maxsize=None)(functools.partial(Stack, self))
        super().__init__(process.target, {lwp: thread_id(thread) for lwp, thread
                                          in self.stacks.threads.items()}, self.stacks.selected_lwp)

    def spaces(self) -> list[AddressSpace]:
        return [runtime.space for runtime in self.process.runtimes()]

    def selected_level(self) -> int:
        return self.stacks.selected_level()

    def level_of(self, lwp: int, index: int) -> int | None:
        return self.stacks.level_of(lwp, index)

    def program_frames(self, lwp: int, first: int, end: int | None) -> Iterator[gdb.Frame]:
        """The program's own, from level `first` and before `end`.  It selects the thread."""
        self.stacks.select(lwp)
        for frame in itertools.islice(frames_from(frame_at(first)), MAX_FRAMES):
            if end is not None and frame.level() >= end:
                return
            if self.stack(lwp).is_program(frame.pc()):
                yield frame

    def program_level(self, lwp: int, first: int, end: int | None = None) -> int:
        """Of the innermost of those frames, or else `first`."""
        return next((int(frame.level()) for frame in self.program_frames(lwp, first, end)), first)

    def read(self, flags: int, width: int = 0) -> Report:
        if not flags & BRIEF and self.process.has_only_other_runtime():
            return super().read(flags, width)  # a diagnosis needs no libgomp, as listings do
        try:
            self.process.runtimes()  # it knows GDB's remedies for a libgomp that cannot be read
        except Unavailable as absent:
            with contextlib.suppress(Error):  # workers may be stranded in one that was unloaded
                return super().read(flags, width)
            raise absent
        return super().read(flags, width)

    def selected_handle(self) -> Thread:
        """The selected thread, to the copy of libgomp whose region it is in.  It needs no report
        unless there are several copies."""
        spaces = self.spaces()
        several = len(spaces) > 1
        region = next(self.regions_of(self.selected_thread().lwp), None) if several else None
        for space in spaces:
            with contextlib.suppress(Unavailable):
                thread = space.thread(self.selected_lwp or 0)
                if region is None or thread.info().region == int(region.handle, 16):
                    return thread
        raise Unavailable('The selected thread is not an OpenMP thread: see "info omp threads".')


@contextlib.contextmanager
def looking() -> Iterator[Look]:
    process = selected_process()
    with process.target.stopped():
        yield Look(process)
