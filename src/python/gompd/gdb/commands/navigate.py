"""The logical stack, and moving about in a team."""

from __future__ import annotations

import itertools
from typing import Iterable, Iterator, NamedTuple

import gdb

from ...errors import BadInput, Unavailable
from ..backtrace import FILTER, StackView
from ..describe import activity_of, region_name, standing_of
from ..look import MAX_FRAMES_TO_PROGRAM, Look, OmpRegion, OmpThread, looking
from ..modules import quietly
from ..stacks import code_address, frame_at, frames_from, thread_id
from ..text import count, write
from .base import Command


def first_level_in(look: Look, lwp: int, region: OmpRegion) -> int:
    """The first of a member's frames that is not inside a region nested in `region`."""
    for role in look.roles_of(lwp):
        for inner in look.regions_of(role):
            if inner.info.parent == region.info.id:
                return look.start_level(inner) or 0
    return 0


def end_level_in(look: Look, lwp: int, region: OmpRegion) -> int | None:
    """The first of a member's frames that is outside `region`; a worker has none."""
    return look.start_level(region) if region.info.primary == lwp else None


def program_level(look: Look, lwp: int, first: int, end: int | None = None) -> int:
    """The first level from `first` and before `end` that is the program's own; else `first`."""
    look.stacks.select(lwp)
    for frame in itertools.islice(frames_from(frame_at(first)), MAX_FRAMES_TO_PROGRAM):
        if frame.level() == end:
            break
        if look.is_program(code_address(frame)):
            return int(frame.level())
    return first


def go_to(thread: gdb.InferiorThread, level: int) -> None:
    """Through GDB's own commands, which tell a front end and set the lines to list."""
    if thread is not gdb.selected_thread():
        quietly(f"thread {thread_id(thread)}")
    gdb.execute(f"frame level {level}")


def _start_unknown(look: Look, region: OmpRegion) -> str:
    return f"The frame that started {region_name(look, region)} is not known."


class _Part(NamedTuple):
    """One thread's share of a logical stack."""

    heading: str
    lwp: int
    view: StackView | None


def _parts(look: Look, lwp: int, thread: OmpThread | None) -> Iterator[_Part]:
    activity = activity_of(look, lwp, thread)
    heading = (standing_of(look, thread) if thread
               else f"{look.thread_name(lwp).capitalize()} is not an OpenMP thread")
    yield _Part(f"{heading}, {activity}." if activity.waits_for else f"{heading}.", lwp,
                StackView(look, lwp, 0))
    for region in look.regions_of(thread) if thread else ():
        primary = region.info.primary
        if primary == lwp or not region.info.level:
            continue
        level = look.start_level(region)
        if primary is None or level is None:
            yield _Part(_start_unknown(look, region), 0, None)
            return
        lwp = primary
        yield _Part(f"Region {region.number} was started by {look.thread_name(lwp)}:", lwp,
                    StackView(look, lwp, level))


class Backtrace(Command):
    """Print the logical stack: through the threads that started each region, up to main.
Usage: omp bt [OPTION]...

The runtime's frames are hidden, and an outlined body is labelled with its construct.  Each frame
keeps its number on its own thread.  Options such as -full are passed to "backtrace"."""

    name = "omp bt"
    category = gdb.COMMAND_STACK

    def choices(self, before: list[str]) -> Iterable[str]:
        return ("-full", "-frame-arguments", "-frame-info", "-entry-values", "-past-main")

    def run(self, argument: str) -> None:
        printed = []
        with looking() as look:
            lwp = look.stacks.selected_lwp
            thread = look.readable(look.selected_thread) if lwp else look.selected_thread()
            for part in list(_parts(look, lwp or 0, thread)):
                if part.view is not None:
                    look.stacks.select(part.lwp)
                printed.append((part.heading, part.view and FILTER.backtrace(part.view, argument)))
        for heading, frames in printed:
            write([heading])
            gdb.write(frames or "")


class SelectThread(Command):
    """Select a member of the current team by its OpenMP thread number.
Usage: omp thread [N]

The team is that of the region around the selected frame.  This also selects the member's innermost
frame of the program in that region.  Without N, say which member is selected."""

    name = "omp thread"
    category = gdb.COMMAND_RUNNING

    def choices(self, before: list[str]) -> Iterable[str]:
        with looking() as look:
            return () if before else map(str, range(look.selected_team().info.team_size))

    def run(self, argument: str) -> None:
        with looking() as look:
            if not argument:
                sentence, thread = f"{standing_of(look, look.selected_thread())}.", None
            else:
                number, region = self.number(argument), look.selected_team()
                lwp = self._member(look, region, number)
                thread = look.stacks.threads[lwp]
                level = program_level(look, lwp, first_level_in(look, lwp, region),
                                      end_level_in(look, lwp, region))
                sentence = (f"[Switching to {look.thread_name(lwp)}, number {number} of "
                            f"{region.info.team_size} in {region_name(look, region)}]")
        write([sentence])
        if thread is not None:
            go_to(thread, level)

    @staticmethod
    def _member(look: Look, region: OmpRegion, number: int) -> int:
        if not 0 <= number < region.info.team_size:
            raise BadInput(f"There is no number {number} in {region_name(look, region)}, which has "
                           f"{count(region.info.team_size, 'thread')}.")
        for member, _ in look.listed(region.handle.members):
            if member.thread_num == number and member.lwp in look.stacks.threads:
                return member.lwp or 0
        raise Unavailable(f'Number {number} has no thread just now: see "info omp team".')


class SelectParent(Command):
    """Select the thread and frame that started the region around the selected frame.
Usage: omp parent

Repeat it to climb through nested regions."""

    name = "omp parent"
    category = gdb.COMMAND_STACK
    repeats = True

    def run(self, argument: str) -> None:
        self.no_argument(argument)
        with looking() as look:
            region = look.selected_team()
            lwp, level = region.info.primary, look.start_level(region)
            if lwp is None or level is None:
                raise Unavailable(_start_unknown(look, region))
            thread, level = look.stacks.threads[lwp], program_level(look, lwp, level)
        write([f"[Switching to thread {thread_id(thread)}, which started region {region.number}]"])
        go_to(thread, level)
