"""One command's view of the stopped program: the report, in a debugger's terms."""

from __future__ import annotations

import abc
import contextlib
import functools
from typing import Any, ClassVar, Iterator

from ..errors import BadInput, Error, Unavailable
from ..handles import AddressSpace
from ..host import Report
from ..inspect_abi import BRIEF
from ..target import Target


class View(abc.ABC):
    """Threads, regions and frames are the report's.  A level is the debugger's frame number."""

    debugger: ClassVar[str]
    listing: ClassVar[str]  # the words before "threads" in the command that lists them
    agent_remedy: str
    encoding = "utf-8"  # the terminal's

    def __init__(self, target: Target, ids: dict[int, str], selected_lwp: int | None) -> None:
        self.target = target
        self.ids = ids  # the debugger's id for each LWP, in its order
        self.selected_lwp = selected_lwp
        self.warnings: list[str] = []

    @abc.abstractmethod
    def spaces(self) -> list[AddressSpace]:
        """Each copy of libgomp."""

    @abc.abstractmethod
    def selected_level(self) -> int:
        """Of the frame that the user has selected."""

    @abc.abstractmethod
    def level_of(self, lwp: int, index: int) -> int | None:
        """Of a machine frame, or of the innermost function inlined into it."""

    def read(self, flags: int, width: int = 0) -> Report:
        """For a command that needs more than the brief report, and calls this first."""
        self.report = Report(self.target, flags, width)
        self.warnings = self.report.process.warnings
        return self.report

    @functools.cached_property
    def report(self) -> Report:
        return self.read(BRIEF)

    def thread_name(self, lwp: int) -> str:
        return f"thread {self.ids[lwp]}" if lwp in self.ids else f"LWP {lwp}"

    def region(self, number: int) -> Any:
        if number not in self.report.regions:
            raise BadInput(f'There is no region {number}: see "{self.listing} regions".')
        return self.report.regions[number]

    def regions_of(self, lwp: int) -> Iterator[Any]:
        """The innermost first, and serial code last."""
        region = self.report.regions.get(self.report.threads[lwp].region)
        while region is not None:
            yield region
            region = self.report.regions.get(region.parent)

    def start_level(self, region: Any) -> int | None:
        """Of the primary thread's first frame outside the region."""
        primary, index = self.report.threads.get(region.primary), None
        if primary and region.start_frame is not None:
            index = sum(not frame.inlined for frame in primary.frames[:region.start_frame])
        elif primary and primary.frames_cut:  # the library follows a deep recursion further
            for space in self.spaces():
                with contextlib.suppress(Error):
                    index = space.region(int(region.handle, 16)).info().start_frame
        return None if index is None else self.level_of(region.primary, index)

    def first_level(self, lwp: int, region: Any) -> int:
        """Of a member's first frame that is not inside a region nested in `region`."""
        inner = next((each for each in self.regions_of(lwp) if each.parent == region.id), None)
        return (self.start_level(inner) or 0) if inner else 0

    def end_level(self, lwp: int, region: Any) -> int | None:
        """Of a member's first frame outside `region`; a worker has none."""
        return self.start_level(region) if region.primary == lwp and region.level else None

    def selected_thread(self) -> Any:
        if self.selected_lwp not in self.report.threads:
            raise Unavailable('The selected thread has ended: choose another with "thread".')
        return self.report.threads[self.selected_lwp]

    def selected_member(self) -> Any:
        """The selected thread, which must be OpenMP's and not idle."""
        thread = self.selected_thread()
        name = self.thread_name(thread.lwp).capitalize()
        if thread.role is None:
            raise Unavailable(f'{name} is not an OpenMP thread: see "{self.listing} threads".')
        if thread.state == "idle":
            raise Unavailable(f"{name} is an idle worker, in no team.")
        return thread

    def selected_region(self) -> Any:
        """The innermost region around the selected frame, which may be serial code."""
        lwp, level = self.selected_member().lwp, self.selected_level()
        for region in self.regions_of(lwp):
            end = self.end_level(lwp, region)
            if end is None or level < end:
                return region
        raise Unavailable("The thread's team is forming or ending, and cannot be read just now.")

    def selected_team(self) -> Any:
        region = self.selected_region()
        if not region.level:
            raise Unavailable("The selected frame is in serial code, outside any parallel region.")
        return region
