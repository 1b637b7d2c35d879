"""Shows the current loop, the ICVs and the control variables."""

from __future__ import annotations

import functools
from typing import Iterable

from ...enums import Scope
from ...errors import BadInput
from ...handles import Handle, Icv
from ...records import LoopInfo
from ..describe import region_name
from ..look import Look, looking
from ..text import count
from .base import Listing

_ALIAS_PREFIX = "ompd-"  # OpenMP 5.0's names for ICVs that have since been given others


def _iterations(start: int, end: int, step: int) -> int:
    return max(0, -((start - end) // step)) if step else 0


def _loop_rows(loop: LoopInfo) -> Iterable[tuple[str, str]]:
    if loop.is_sections:
        yield "sections", str(loop.end - 1)
    elif loop.schedule is not None:
        chunk = f", chunk {loop.chunk}" if loop.chunk else ""
        yield "schedule", loop.schedule.name.lower() + chunk
    if loop.ordered:
        yield "ordered", "yes" if loop.ordered == 1 else "doacross"
    if not loop.is_sections:
        if loop.first is not None:
            yield "first", str(loop.first)
        yield "end", f"{loop.end} (exclusive)"
        yield "step", str(loop.step)
    if loop.next is not None:
        left = _iterations(loop.next, loop.end, loop.step)
        noun = "section" if loop.is_sections else "iteration"
        yield "next", (f"{loop.next} ({count(left, noun)} not handed out)" if left
                       else f"none: every {noun} is handed out")


class InfoLoop(Listing):
    """Show the loop or sections construct that the selected thread is in.
Usage: info omp loop

The bounds are those that GCC gave to libgomp.  For a collapsed or doacross loop they count
iterations from 0.  GCC compiles a static loop inline unless it is ordered, so that is not seen."""

    name = "info omp loop"

    def lines(self, look: Look, argument: str) -> list[str]:
        self.no_argument(argument)
        thread = look.selected_member()
        name, loop = look.thread_name(thread.info.lwp), thread.handle.loop()
        if loop is None:
            return [f"{name.capitalize()} is not known to be in a loop that libgomp schedules.  "
                    "GCC compiles static loops inline."]
        where = f", in {look.places.of_call(loop.creation_site)}" if loop.creation_site else ""
        return [f"{'Sections' if loop.is_sections else 'Loop'} of {name}{where}:",
                *(f"  {key:10}{value}" for key, value in _loop_rows(loop))]


class InfoIcvs(Listing):
    """Show the internal control variables at each scope, as the selected thread sees them.
Usage: info omp icvs [NAME...]

A NAME may leave out its "-var"."""

    name = "info omp icvs"

    def choices(self, before: list[str]) -> Iterable[str]:
        with looking() as look:
            return list(look.runtimes[0].space.icvs)

    @staticmethod
    def _chosen(icvs: dict[str, Icv], names: list[str]) -> list[Icv]:
        chosen = []
        for name in names:
            icv = icvs.get(name) or icvs.get(f"{name}-var")
            if icv is None:
                raise BadInput(f'There is no ICV "{name}" here: "info omp icvs" lists them.')
            chosen.append(icv)
        return chosen or sorted((icv for icv in icvs.values()
                                 if not icv.name.startswith(_ALIAS_PREFIX)),
                                key=lambda icv: icv.name)

    def lines(self, look: Look, argument: str) -> list[str]:
        thread = look.readable(look.selected_thread)
        space = (thread.runtime if thread else look.runtimes[0]).space
        scopes: dict[Scope, tuple[str, Handle | None]] = {Scope.ADDRESS_SPACE: ("Process", space)}
        region = look.regions.get(thread.info.region or 0) if thread else None
        if thread and region:
            name = region_name(look, region)
            scopes[Scope.THREAD] = look.thread_name(thread.info.lwp).capitalize(), thread.handle
            scopes[Scope.PARALLEL] = name[0].upper() + name[1:], region.handle
            scopes[Scope.TASK] = "Current task", look.readable(thread.handle.task)
        icvs, lines = self._chosen(space.icvs, argument.split()), []
        width = max(len(icv.name) for icv in icvs)
        for scope, (title, handle) in scopes.items():
            values = {icv.name: look.readable(functools.partial(handle.icv_string, icv.name))
                      for icv in icvs if handle and icv.scope == scope}
            lines += [f"{title}:"] if values else []
            lines += [f"  {name:{width}}  {'(not known)' if value is None else value}".rstrip()
                      for name, value in values.items()]
        if region is None and any(icv.scope != Scope.ADDRESS_SPACE for icv in icvs):
            lines.append("The selected thread is in no region, so it has no ICVs of its own.")
        return lines


class InfoEnv(Listing):
    """Show the runtime and its control variables, as OMP_DISPLAY_ENV would.
Usage: info omp env"""

    name = "info omp env"

    def lines(self, look: Look, argument: str) -> list[str]:
        self.no_argument(argument)
        lines = []
        for space, module in look.runtimes:
            info = space.info()
            version = f"libgomp {info.gcc_major}" if info.gcc_major else "libgomp"
            lines += ["", f"{version} in {module.path}, {'with' if info.has_agent else 'without'} "
                      f"the agent (layout from {info.layout_source.name.lower()})",
                      *(f"  {name}={value}" for name, value in space.control_vars().items())]
        return lines[1:]
