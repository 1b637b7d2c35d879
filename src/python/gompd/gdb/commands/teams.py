"""Lists threads, regions, teams and locks."""

from __future__ import annotations

from typing import Iterable

from ...enums import Presence, WaitKind
from ...errors import BadInput, Incomplete, NeedsStateTracking
from ...records import LockInfo
from ..describe import (LOCK_KINDS, Activity, activity_of, lock_name, region_name, region_place,
                        wait_in_any)
from ..look import Look, OmpRegion, OmpThread, looking
from ..stacks import thread_id
from ..text import count, table
from .base import Listing

_ABSENCES = {
    Presence.PENDING: "not started, or released",
    Presence.EXITED: "exited",
    Presence.LOST_IN_FORK: "lost in a fork",
}


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _marked_id(look: Look, lwp: int | None) -> str:
    thread = look.stacks.threads.get(lwp or 0)
    mark = "*" if lwp is not None and lwp == look.stacks.selected_lwp else " "
    return f"{mark} {'-' if thread is None else thread_id(thread)}"


def _activity_cells(activity: Activity) -> list[str]:
    return [activity.state, _text(activity.place), activity.waits_for]


def _runtime_cell(look: Look, item: OmpThread | OmpRegion | None) -> str:
    return item.runtime.module.name if item is not None and len(look.runtimes) > 1 else ""


class InfoThreads(Listing):
    """List every thread with its OpenMP number, level, state and what it waits for.
Usage: info omp threads

Id is GDB's thread id, and "*" marks the selected thread.  Num is omp_get_thread_num in the
thread's innermost region, which "info omp regions" describes."""

    name = "info omp threads"

    def lines(self, look: Look, argument: str) -> list[str]:
        self.no_argument(argument)
        rows = [["  Id", "Runtime", "Num", "Level", "Region", "State", "Where", "Waits for"]]
        for lwp in look.stacks.threads:
            roles: list[OmpThread | None] = [*look.roles_of(lwp)]
            for role in roles or [None]:
                region = look.regions.get(role.info.region or 0) if role else None
                numbers = ((role.info.thread_num, role.info.level, region.number)
                           if role and region else "---")
                rows.append([_marked_id(look, lwp), _runtime_cell(look, role),
                             *map(_text, numbers), *_activity_cells(activity_of(look, lwp, role))])
        return table(rows)


def _region_notes(region: OmpRegion) -> str:
    info = region.info
    if info.in_transition:
        return "forming or ending"
    asked = info.requested_size not in (None, 0, info.team_size)
    notes = [
        (asked, f"asked for {info.requested_size}"),
        (info.cancelled, "cancelled"),
        (info.arrived_inner, f"{info.arrived_inner} at a barrier"),
        (info.arrived_end, f"{info.arrived_end} at its end"),
        (info.tasks_queued, f"{count(info.tasks_queued or 0, 'task')} queued"),
    ]
    return ", ".join(note for applies, note in notes if applies)


def in_tree_order(look: Look) -> list[OmpRegion]:
    children: dict[int | None, list[OmpRegion]] = {}
    for region in reversed(list(look.regions.values())):
        parent = region.info.parent if region.info.parent in look.regions else None
        children.setdefault(parent, []).append(region)
    ordered, stack = [], children.get(None, [])
    while stack:
        ordered.append(stack.pop())
        stack += children.get(ordered[-1].info.id, [])
    return ordered


class InfoRegions(Listing):
    """Show the tree of active parallel regions, with their sizes and source lines.
Usage: info omp regions

"*" marks the region around the selected frame.  Primary is GDB's id for the thread that started
the region.  Ids hold until the program runs again."""

    name = "info omp regions"

    def lines(self, look: Look, argument: str) -> list[str]:
        self.no_argument(argument)
        selected = look.readable(look.selected_region)
        rows = [["  Id", "Runtime", "Level", "Threads", "Primary", "Region", "Notes"]]
        for region in in_tree_order(look):
            info, place = region.info, region_place(look, region)
            title = f"parallel in {place}" if place else "parallel"
            rows.append([f"{'*' if region is selected else ' '} {region.number}",
                         _runtime_cell(look, region), str(info.level), str(info.team_size),
                         _marked_id(look, info.primary)[2:],
                         "  " * info.level + (title if info.level else "serial code"),
                         _region_notes(region)])
        lines = table(rows)
        if not any(region.info.level for region in look.regions.values()):
            lines.append("No parallel region is active.")
        return lines


def region_by_number(look: Look, number: int) -> OmpRegion:
    for region in look.regions.values():
        if region.number == number:
            return region
    raise BadInput(f'There is no region {number}: see "info omp regions".')


def region_numbers() -> list[str]:
    with looking() as look:
        return [str(region.number) for region in look.regions.values()]


class InfoTeam(Listing):
    """List the members of a team.
Usage: info omp team [ID]

ID is from "info omp regions"; the default is the region around the selected frame."""

    name = "info omp team"

    def choices(self, before: list[str]) -> Iterable[str]:
        return () if before else region_numbers()

    def lines(self, look: Look, argument: str) -> list[str]:
        region = region_by_number(look, self.number(argument)) if argument else look.selected_team()
        rows = [["  Id", "Num", "State", "Where", "Waits for", "Inner region"]]
        for member, handle in look.listed(region.handle.members):
            info = look.readable(handle.info) if handle else None
            cells = [_ABSENCES.get(member.presence, "unknown"), "", "", ""]
            if handle and info:
                inner = look.regions.get(info.region or 0, region)
                thread = OmpThread(region.runtime, handle, info)
                cells = [*_activity_cells(activity_of(look, info.lwp, thread)),
                         "" if inner is region else str(inner.number)]
            rows.append([_marked_id(look, member.lwp), str(member.thread_num), *cells])
        return [f"Team of {region_name(look, region)}: level {region.info.level}, "
                f"{count(region.info.team_size, 'thread')}", *table(rows)]


def _held_locks(look: Look) -> tuple[list[LockInfo], list[str]]:
    """With what must be said about them."""
    locks: list[LockInfo] = []
    notes = {}
    for runtime in look.runtimes:
        try:
            locks += runtime.space.held_locks()
        except NeedsStateTracking:
            notes[0] = ('Holders, and locks that nobody waits for, need the agent: "set omp agent '
                        'on" and run again.')
        except Incomplete as error:
            locks += error.partial if isinstance(error.partial, list) else []
            notes[1] = "Some holders are not known."
    return locks, list(notes.values())


class InfoLocks(Listing):
    """List the locks and critical sections that are awaited or held.
Usage: info omp locks

Threads are given by GDB's ids.  libgomp records only a nest lock's holder; the others, and where
each was taken, need the agent ("help set omp agent")."""

    name = "info omp locks"

    def lines(self, look: Look, argument: str) -> list[str]:
        self.no_argument(argument)
        held, notes = _held_locks(look)
        locks = {lock.address: lock for lock in held}
        waiters: dict[int | None, list[str]] = {}
        for lwp, thread in look.stacks.threads.items():
            wait = wait_in_any(look, lwp, None)
            if wait is not None and wait.kind is not None and wait.kind in LOCK_KINDS:
                locks.setdefault(wait.address, LockInfo(wait.kind, wait.address, wait.holder,
                                                        wait.held_from, None))
                waiters.setdefault(wait.address, []).append(thread_id(thread))
        rows = [["Lock", "Address", "Holder", "Taken in", "Waiters"]]
        for address, lock in locks.items():
            holder = _marked_id(look, lock.holder)[2:] if lock.holder else "unknown"
            nested = lock.kind == WaitKind.NEST_LOCK and (lock.depth or 0) > 1
            rows.append([lock_name(look, lock.kind, address), hex(address) if address else "",
                         f"{holder} ({lock.depth} times)" if nested else holder,
                         _text(lock.held_from and look.places.of_call(lock.held_from)),
                         ",".join(waiters.get(address, ()))])
        nothing = "No thread waits for a lock." if notes else "No lock is held or awaited."
        return (table(rows) if locks else [nothing]) + notes
