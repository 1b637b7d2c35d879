"""The logical stack: which threads it runs through, and how each frame is shown."""

from __future__ import annotations

from typing import Any, Iterator

from .text import short_name
from .view import View
from .words import own_frames, region_name, standing_of, wait_of


class Stack:
    """Tells what the debugger's frames of one thread are, by their pc."""

    def __init__(self, view: View, lwp: int) -> None:
        thread = view.report.threads[lwp]
        self._symbol_at = view.target.symbol_at
        # Of the frames at one pc the last stays, which is the real function.
        self._frames = {int(frame.pc, 16): frame for frame in thread.frames if not frame.tail_call}
        self._start_up = {int(frame.pc, 16) for frame in thread.frames[len(own_frames(thread)):]}

    def _module(self, pc: int) -> int | None:
        symbol = self._symbol_at(pc)
        return symbol.module_start if symbol else None

    def _frame(self, pc: int) -> Any:
        """For a frame that the report lacks, such as a deduced tail call, one of its module."""
        if pc in self._frames:
            return self._frames[pc]
        module = self._module(pc)
        return min((each for at, each in self._frames.items() if self._module(at) == module),
                   key=lambda each: (each.origin != "program", each.runtime), default=None)

    def is_hidden(self, pc: int) -> bool:
        return pc in self._start_up or getattr(self._frame(pc), "runtime", False)

    def is_program(self, pc: int) -> bool:
        return not self.is_hidden(pc) and getattr(self._frame(pc), "origin", "program") == "program"

    def owner(self, pc: int) -> str | None:
        """Of an outlined body: the function that contains it."""
        return getattr(self._frames.get(pc), "owner", None)

    def label(self, pc: int) -> str | None:
        """Of an outlined body, such as "solve [parallel]"."""
        owner = self.owner(pc)
        return f"{short_name(owner)} [{self._frames[pc].construct}]" if owner else None


def start_unknown(region: Any) -> str:
    return f"The frame that started {region_name(region)} is not known."


def parts(view: View) -> Iterator[tuple[str, int | None, int]]:
    """Each thread's share of the selected one's logical stack: a heading, the LWP, and the first
    level.  The LWP is None where the stack breaks off."""
    thread = view.selected_thread()
    lwp, wait = thread.lwp, wait_of(view, thread)
    yield standing_of(view, thread) + (f", waiting {wait}." if wait else "."), lwp, 0
    for region in view.regions_of(lwp):
        if region.primary == lwp or not region.level:
            continue
        lwp, level = region.primary, view.start_level(region)
        if level is None:
            yield start_unknown(region), None, 0
            return
        yield f"Region {region.id} was started by {view.thread_name(lwp)}:", lwp, level
