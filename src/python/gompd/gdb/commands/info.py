"""The listings, as GDB's commands."""

from __future__ import annotations

from typing import Iterable

import gdb

from ...errors import Unsupported
from ...listings import settings, tasks, teams, why
from ...listings.text import table
from ..look import Look, looking
from ..strings import warn, write
from .base import Command


class Listing(Command):
    """Prints after its look has ended, so that a pager can be answered or interrupted."""

    def lines(self, look: Look, argument: str) -> list[str]:
        raise NotImplementedError

    def run(self, argument: str) -> None:
        with looking() as look:
            lines = self.lines(look, argument)
        write(lines)
        for sentence in look.warnings:
            warn(sentence)


def _region_numbers() -> list[str]:
    with looking() as look:
        return list(map(str, look.report.regions))


class Why(Listing):
    """Say why the program hangs or crashed, or that OpenMP is not why.
Usage: omp why

This is ompstack's verdict, with its findings and their remedies."""

    name = "omp why"

    def lines(self, look: Look, argument: str) -> list[str]:
        return why.why(look, gdb.parameter("width") or 0)


class InfoThreads(Listing):
    """List every thread with its OpenMP number, level, state and what it waits for.
Usage: info omp threads

Id is GDB's thread id, and "*" marks the selected thread.  Num is omp_get_thread_num in the
thread's innermost region, which "info omp regions" describes."""

    name = "info omp threads"

    def lines(self, look: Look, argument: str) -> list[str]:
        try:
            return teams.threads(look)
        except Unsupported as damaged:  # libompd alone can still pair the ids with the numbers
            look.warnings = [str(damaged)]
            numbers = {thread.id: thread.info().thread_num
                       for space in look.spaces() for thread in space.threads()}
            return table([["  Id", "Num"], *([f"  {name}", str(numbers.get(lwp, "-"))]
                                             for lwp, name in look.ids.items())])


class InfoRegions(Listing):
    """Show the tree of active parallel regions, with their sizes and source lines.
Usage: info omp regions

"*" marks the region around the selected frame.  Primary is GDB's id for the thread that started
the region.  Ids hold until the program runs again."""

    name = "info omp regions"

    def lines(self, look: Look, argument: str) -> list[str]:
        return teams.regions(look)


class InfoTeam(Listing):
    """List the members of a team.
Usage: info omp team [ID]

ID is from "info omp regions"; the default is the region around the selected frame."""

    name = "info omp team"

    def choices(self, before: list[str]) -> Iterable[str]:
        return () if before else _region_numbers()

    def lines(self, look: Look, argument: str) -> list[str]:
        return teams.team(look, self.number(argument) if argument else None)


class InfoLocks(Listing):
    """List the locks and critical sections that are awaited or held.
Usage: info omp locks

Threads are given by GDB's ids.  Most holders, and where each lock was taken, need the agent
("help set omp agent")."""

    name = "info omp locks"

    def lines(self, look: Look, argument: str) -> list[str]:
        return teams.locks(look)


class InfoTasks(Listing):
    """Show the tree of tasks with their states, those not started too.
Usage: info omp tasks [-full] [ID]

A task is running, suspended beneath another, queued, blocked on dependences, or detached and
awaiting its event.  Thread is GDB's id, and "*" marks the selected thread's task.  ID, from "info
omp regions", limits the list to one region.  -full lists each task, however many there are."""

    name = "info omp tasks"

    def choices(self, before: list[str]) -> Iterable[str]:
        return _region_numbers() + ([] if before else ["-full"])

    def lines(self, look: Look, argument: str) -> list[str]:
        chosen = " ".join(word for word in argument.split() if word != "-full")
        return tasks.tasks(look, self.number(chosen) if chosen else None,
                           "-full" in argument.split())


class InfoLoop(Listing):
    """Show the loop or sections construct that the selected thread is in.
Usage: info omp loop

The bounds are those that GCC gave to libgomp.  For a collapsed or doacross loop they count
iterations from 0.  GCC compiles a static loop inline unless it is ordered, so that is not seen."""

    name = "info omp loop"

    def lines(self, look: Look, argument: str) -> list[str]:
        return settings.loop(look)


class InfoIcvs(Listing):
    """Show the internal control variables at each scope, as the selected thread sees them.
Usage: info omp icvs [NAME...]

A NAME may leave out its "-var"."""

    name = "info omp icvs"

    def choices(self, before: list[str]) -> Iterable[str]:
        with looking() as look:
            return list(look.spaces()[0].icvs)

    def lines(self, look: Look, argument: str) -> list[str]:
        return settings.icvs(look, argument.split())


class InfoEnv(Listing):
    """Show the runtime and its control variables, as OMP_DISPLAY_ENV would.
Usage: info omp env"""

    name = "info omp env"

    def lines(self, look: Look, argument: str) -> list[str]:
        lines = []
        for space, module in look.process.runtimes():
            info = space.info()
            version = f"libgomp {info.gcc_major}" if info.gcc_major else "libgomp"
            lines += ["", f"{version} in {module.path}, {'with' if info.has_agent else 'without'} "
                      f"the agent (layout from {info.layout_source.name.lower()})",
                      *(f"  {name}={value}" for name, value in space.control_vars().items())]
        return lines[1:]


LISTINGS = Listing.__subclasses__()
