"""The listings, as GDB's commands."""

from __future__ import annotations

from typing import Callable, Iterable

import gdb

from ...errors import Unsupported
from ...listings import mpi, settings, tasks, teams, why
from ...listings.text import table
from ..look import Look, looking
from ..strings import warn, write
from .base import Command


class Listing(Command):
    """Prints after its look has ended, so that a pager can be answered or interrupted."""

    def __init__(self, lines: Callable[..., list[str]],
                 words: Callable[[Look], Iterable[object]] | None = None) -> None:
        """`lines` has the help, and takes the argument if that allows one; `words` completes it."""
        self.__doc__, self._lines, self._words = lines.__doc__, lines, words
        self.name = self.usage.partition(" [")[0]
        super().__init__()

    def choices(self, before: list[str]) -> Iterable[str]:
        with looking() as look:
            return list(map(str, self._words(look))) if self._words else ()

    def run(self, argument: str) -> None:
        with looking() as look:
            lines = self._lines(look, self, argument) if self._words else self._lines(look)
        write(lines)
        for sentence in look.warnings:
            warn(sentence)


def _why(look: Look) -> list[str]:
    """Say why the program hangs or crashed, or that OpenMP is not the cause.
Usage: omp why

This is ompstack's verdict, with its findings and their remedies."""
    return why.why(look, gdb.parameter("width") or 0)


def _threads(look: Look) -> list[str]:
    """List every thread with its OpenMP number, level, state and what it waits for.
Usage: info omp threads

Id is GDB's thread id, and "*" marks the selected thread.  Num is omp_get_thread_num in the
thread's innermost region, which "info omp regions" describes."""
    try:
        return teams.threads(look)
    except Unsupported as missing:  # without the analysis library, libompd still has the numbers
        look.warnings = [str(missing)]
        numbers = {thread.id: thread.info().thread_num
                   for space in look.spaces() for thread in space.threads()}
        return table([["  Id", "Num"], *([f"  {name}", str(numbers.get(lwp, "-"))]
                                         for lwp, name in look.ids.items())])


def _regions(look: Look) -> list[str]:
    """Show the tree of active parallel regions, with their sizes and source lines.
Usage: info omp regions

"*" marks the region around the selected frame.  Primary is GDB's id for the thread that started
the region.  Ids hold until the program runs again."""
    return teams.regions(look)


def _team(look: Look, command: Command, argument: str) -> list[str]:
    """List the members of a team.
Usage: info omp team [ID]

ID is from "info omp regions"; the default is the region around the selected frame."""
    return teams.team(look, command.number(argument) if argument else None)


def _locks(look: Look) -> list[str]:
    """List the locks and critical sections that are awaited or held.
Usage: info omp locks

Threads are given by GDB's ids.  Holders that the machine code does not prove need the agent
("help set omp agent")."""
    return teams.locks(look)


def _mpi(look: Look) -> list[str]:
    """List this rank's pending sends and receives and its unexpected messages, by communicator.
Usage: info omp mpi

Peer is a rank in MPI_COMM_WORLD, and Thread is GDB's id for the thread that waits for a request.
The queues need Open MPI's own matching or MPICH's shared memory; with any other transport, the
arguments of each blocked call are shown."""
    return mpi.queues(look)


def _tasks(look: Look, command: Command, argument: str) -> list[str]:
    """Show the tree of tasks with their states, those not started too.
Usage: info omp tasks [-full] [ID]

A task is running, suspended beneath another, queued, blocked on dependences, or detached and
awaiting its event.  Thread is GDB's id, and "*" marks the selected thread's task.  ID, from "info
omp regions", limits the list to one region.  -full lists each task, however many there are."""
    chosen = " ".join(word for word in argument.split() if word != "-full")
    return tasks.tasks(look, command.number(chosen) if chosen else None,
                       "-full" in argument.split())


def _loop(look: Look) -> list[str]:
    """Show the loop or sections construct that the selected thread is in.
Usage: info omp loop

The bounds are those that GCC gave to libgomp.  For a collapsed or doacross loop they count
iterations from 0.  GCC compiles a static loop inline unless it is ordered, so that is not seen."""
    return settings.loop(look)


def _icvs(look: Look, command: Command, argument: str) -> list[str]:
    """Show the internal control variables at each scope, as the selected thread sees them.
Usage: info omp icvs [NAME...]

A NAME may leave out its "-var"."""
    return settings.icvs(look, argument.split())


def _env(look: Look) -> list[str]:
    """Show the runtime and its control variables, as OMP_DISPLAY_ENV would.
Usage: info omp env"""
    lines = []
    for space, module in look.process.runtimes():
        info = space.info()
        version = f"libgomp {info.gcc_major}" if info.gcc_major else "libgomp"
        lines += ["", f"{version} in {module.path}, {'with' if info.has_agent else 'without'} "
                  f"the agent (layout from {info.layout_source.name.lower()})",
                  *(f"  {name}={value}" for name, value in space.control_vars().items())]
    return lines[1:]


def register() -> None:
    for lines in (_why, _threads, _regions, _locks, _mpi, _loop, _env):
        Listing(lines)
    Listing(_team, lambda look: look.report.regions)
    Listing(_tasks, lambda look: [*look.report.regions, "-full"])
    Listing(_icvs, lambda look: look.spaces()[0].icvs)
