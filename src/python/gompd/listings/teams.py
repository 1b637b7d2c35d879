"""Lists threads, regions, teams and locks."""

from __future__ import annotations

import collections
import contextlib
import os
from typing import Any

from ..errors import Unavailable
from .text import count, table
from .view import View
from .words import as_cell, frame_place, region_name, region_place, state_of, thread_place, wait_of


def _marked_id(view: View, lwp: int | None) -> str:
    return f"{'*' if lwp and lwp == view.selected_lwp else ' '} {view.ids.get(lwp or 0, '-')}"


def _activity(view: View, thread: Any) -> list[str]:
    return [state_of(thread), thread_place(view, thread), as_cell(wait_of(view, thread))]


def _runtime(view: View, item: Any) -> str:
    runtimes = view.report.runtimes
    return os.path.basename(runtimes[item.runtime].path) if item.runtime and runtimes.get(2) else ""


def threads(view: View) -> list[str]:
    rows = [["  Id", "Runtime", "Num", "Level", "Region", "State", "Where", "Waits for"]]
    for thread in (view.report.threads[lwp] for lwp in view.ids):
        region = view.report.regions.get(thread.region)
        numbers = (thread.thread_num, region.level, region.id) if region else "---"
        rows.append([_marked_id(view, thread.lwp), _runtime(view, thread), *map(str, numbers),
                     *_activity(view, thread)])
    return table(rows, view.encoding)


def _region_notes(region: Any) -> str:
    if region.in_transition:
        return "forming or ending"
    asked = region.requested_size not in (None, 0, region.team_size)
    notes = [
        (asked, f"asked for {region.requested_size}"),
        (region.cancelled, "cancelled"),
        (region.arrived_inner, f"{region.arrived_inner} at a barrier"),
        (region.arrived_end, f"{region.arrived_end} at its end"),
        (region.queued_tasks, f"{count(region.queued_tasks, 'task')} queued"),
    ]
    return ", ".join(note for applies, note in notes if applies)


def in_tree_order(view: View) -> list[Any]:
    children = collections.defaultdict(list)
    for region in reversed(view.report.process.regions):
        children[region.parent].append(region)
    ordered, stack = [], children[None]
    while stack:
        ordered.append(stack.pop())
        stack += children[ordered[-1].id]
    return ordered


def regions(view: View) -> list[str]:
    ordered, selected = in_tree_order(view), None
    with contextlib.suppress(Unavailable):
        selected = view.selected_region()
    rows = [["  Id", "Runtime", "Level", "Threads", "Primary", "Region", "Notes"]]
    for region in ordered:
        where = region_place(region)
        title = f"parallel in {where}" if where else "parallel"
        rows.append([f"{'*' if region is selected else ' '} {region.id}", _runtime(view, region),
                     str(region.level), str(region.team_size), view.ids.get(region.primary, "-"),
                     "  " * region.level + (title if region.level else "serial code"),
                     _region_notes(region)])
    active = any(region.level for region in ordered)
    return table(rows, view.encoding) + ([] if active else ["No parallel region is active."])


def team(view: View, number: int | None) -> list[str]:
    region = view.selected_team() if number is None else view.region(number)
    absent = {**dict.fromkeys(region.exited, "exited"),
              **dict.fromkeys(region.lost_in_fork, "lost in a fork")}
    if any(pool.cause_in_doubt for pool in view.report.process.pools):
        absent = dict.fromkeys(absent, "not found")
    rows = [["  Id", "Num", "State", "Where", "Waits for", "Inner region"]]
    for member, lwp in enumerate(region.members):
        thread = view.report.threads.get(lwp)
        cells = [absent.get(member, "not started, or released"), "", "", ""]
        if thread is not None:
            inner = "" if thread.region in (None, region.id) else str(thread.region)
            cells = [*_activity(view, thread), inner]
        rows.append([_marked_id(view, lwp), str(member), *cells])
    return [f"Team of {region_name(region)}: level {region.level}, "
            f"{count(region.team_size, 'thread')}", *table(rows, view.encoding)]


def locks(view: View) -> list[str]:
    process, waiters = view.report.process, collections.defaultdict(list)
    for thread in (view.report.threads[lwp] for lwp in view.ids):
        if thread.wait:
            waiters[thread.wait.address].append(view.ids[thread.lwp])
    rows = [["Lock", "Address", "Holder", "Taken in", "Waiters"]]
    for lock in process.locks:
        holder = view.ids.get(lock.holder, "-") if lock.holder else "unknown"
        rows.append([as_cell(lock.description), lock.address or "",
                     f"{holder} ({lock.depth} times)" if (lock.depth or 0) > 1 else holder,
                     frame_place(lock.held_from), ",".join(waiters[lock.address])])
    lines = table(rows, view.encoding)
    if process.all_locks:
        return lines or ["No lock is held or awaited."]
    lacking = ("Locks that nobody waits for need" if all(lock.holder for lock in process.locks)
               else "Unknown holders, and locks that nobody waits for, need")
    return [*(lines or ["No thread waits for a lock."]),
            "Some holders are not known." if any(runtime.agent for runtime in process.runtimes)
            else f"{lacking} the agent: {view.agent_remedy}."]
