"""Shows the current loop and the ICVs."""

from __future__ import annotations

import contextlib
from typing import Any, Iterable

from ..enums import Scope
from ..errors import BadInput, Error
from ..handles import AddressSpace, Handle, Icv
from .text import count
from .view import View
from .words import frame_place, region_name

_ALIAS_PREFIX = "ompd-"  # OpenMP 5.0's names for ICVs that have since been given others


def _loop_rows(loop: Any) -> Iterable[tuple[str, str]]:
    sections = loop.schedule == "sections"
    if sections:
        yield "sections", str(loop.end - 1)
    elif loop.schedule:
        yield "schedule", loop.schedule + (f", chunk {loop.chunk}" if loop.chunk else "")
    if loop.ordered:
        yield "ordered", "doacross" if loop.doacross else "yes"
    if not sections:
        if loop.first is not None:
            yield "first", str(loop.first)
        yield "end", f"{loop.end} (exclusive)"
        yield "step", str(loop.step or 0)
    if loop.next is not None:
        left = max(0, -((loop.next - loop.end) // loop.step)) if loop.step else 0
        noun = "section" if sections else "iteration"
        yield "next", (f"{loop.next} ({count(left, noun)} not handed out)" if left
                       else f"none: every {noun} is handed out")


def loop(view: View) -> list[str]:
    thread = view.selected_member()
    name = view.thread_name(thread.lwp)
    if thread.loop is None:
        return [f"{name.capitalize()} is not known to be in a loop that libgomp schedules.  "
                "GCC compiles static loops inline."]
    where = f", in {frame_place(thread.loop.site)}" if thread.loop.site else ""
    return [f"{'Sections' if thread.loop.schedule == 'sections' else 'Loop'} of {name}{where}:",
            *(f"  {key:10}{value}" for key, value in _loop_rows(thread.loop))]


def _chosen(view: View, space: AddressSpace, names: list[str]) -> list[Icv]:
    chosen = []
    for name in names:
        icv = space.icvs.get(name) or space.icvs.get(f"{name}-var")
        if icv is None:
            raise BadInput(f'There is no ICV "{name}" here: "{view.listing} icvs" lists them.')
        chosen.append(icv)
    return chosen or [icv for name, icv in sorted(space.icvs.items())
                      if not name.startswith(_ALIAS_PREFIX)]


def _scopes(view: View) -> dict[Scope, tuple[str, Handle]]:
    """The title and the handle of each scope that the selected thread is in."""
    thread = view.report.threads.get(view.selected_lwp)
    region = view.report.regions.get(thread.region) if thread else None
    for space in view.spaces() if thread and region else ():
        with contextlib.suppress(Error):
            member = space.thread(view.selected_lwp or 0)
            team, task = member.region(), member.task()
            if region and team and task and team.id == int(region.handle, 16):
                return {Scope.ADDRESS_SPACE: ("Process", space),
                        Scope.THREAD: (view.thread_name(member.id).capitalize(), member),
                        Scope.PARALLEL: ("R" + region_name(region)[1:], team),
                        Scope.TASK: ("Current task", task)}
    return {Scope.ADDRESS_SPACE: ("Process", view.spaces()[0])}


def _value(handle: Handle, name: str) -> str:
    try:
        return handle.icv_string(name)
    except Error:
        return "(not known)"


def icvs(view: View, names: list[str]) -> list[str]:
    """The values come from the library itself: the report has only those that are settings."""
    scopes, lines = _scopes(view), []
    chosen = _chosen(view, scopes[Scope.ADDRESS_SPACE][1].space, names)
    width = max(len(icv.name) for icv in chosen)
    for scope, (title, handle) in scopes.items():
        rows = [f"  {icv.name:{width}}  {_value(handle, icv.name)}".rstrip()
                for icv in chosen if icv.scope == scope]
        lines += [f"{title}:", *rows] if rows else []
    if len(scopes) == 1 and any(icv.scope != Scope.ADDRESS_SPACE for icv in chosen):
        lines.append("The selected thread is in no region, so it has no ICVs of its own.")
    return lines
