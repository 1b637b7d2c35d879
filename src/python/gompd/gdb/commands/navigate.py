"""The logical stack, and moving about in a team."""

from __future__ import annotations

from typing import Any, Iterable

import gdb

from ...errors import BadInput, Unavailable
from ...listings.stack import parts, start_unknown
from ...listings.text import count
from ...listings.words import region_name, standing_of
from ..backtrace import FILTER, thread_filter
from ..look import looking
from ..stacks import thread_id
from ..strings import quietly, write
from .base import Command


def go_to(thread: gdb.InferiorThread, level: int) -> None:
    """Through GDB's own commands, which tell a front end and set the lines to list."""
    if thread is not gdb.selected_thread():
        quietly(f"thread {thread_id(thread)}")
    gdb.execute(f"frame level {level}")


def _member(region: Any, number: int) -> int:
    if not 0 <= number < region.team_size:
        raise BadInput(f"There is no number {number} in {region_name(region)}, which has "
                       f"{count(region.team_size, 'thread')}.")
    if not any(region.members[number:number + 1]):
        raise Unavailable(f'Number {number} has no thread just now: see "info omp team".')
    return int(region.members[number])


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
        lines = []
        with looking() as look:
            for heading, lwp, first_level in list(parts(look)):
                lines.append(heading)
                if lwp is not None:
                    view = thread_filter(look, lwp, first_level)
                    look.stacks.select(lwp)
                    lines += FILTER.backtrace(view, argument).splitlines()
        write(lines)


class SelectThread(Command):
    """Select a member of the current team by its OpenMP thread number.
Usage: omp thread [N]

The team is that of the region around the selected frame.  This also selects the member's innermost
frame of the program in that region.  Without N, say which member is selected."""

    name = "omp thread"
    category = gdb.COMMAND_RUNNING

    def choices(self, before: list[str]) -> Iterable[str]:
        with looking() as look:
            return () if before else map(str, range(look.selected_team().team_size))

    def run(self, argument: str) -> None:
        with looking() as look:
            if not argument:
                sentence, thread = f"{standing_of(look, look.selected_thread())}.", None
            else:
                number, region = self.number(argument), look.selected_team()
                lwp = _member(region, number)
                thread = look.stacks.threads[lwp]
                level = look.program_level(lwp, look.first_level(lwp, region),
                                           look.end_level(lwp, region))
                sentence = (f"[Switching to {look.thread_name(lwp)}, number {number} of "
                            f"{region.team_size} in {region_name(region)}]")
        write([sentence])
        if thread is not None:
            go_to(thread, level)


class SelectParent(Command):
    """Select the thread and frame that started the region around the selected frame.
Usage: omp parent

Repeat it to climb through nested regions."""

    name = "omp parent"
    category = gdb.COMMAND_STACK
    repeats = True

    def run(self, argument: str) -> None:
        with looking() as look:
            region = look.selected_team()
            lwp, level = region.primary, look.start_level(region)
            if level is None:
                raise Unavailable(start_unknown(region))
            thread, level = look.stacks.threads[lwp], look.program_level(lwp, level)
        write([f"[Switching to thread {thread_id(thread)}, which started region {region.id}]"])
        go_to(thread, level)
