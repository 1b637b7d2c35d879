"""Words for what the library says of threads, waits and regions."""

from __future__ import annotations

from typing import NamedTuple

from ..enums import BarrierKind, State, WaitKind
from ..records import WaitInfo
from .look import Look, OmpRegion, OmpThread
from .places import Place

_CRITICAL_PREFIX = ".gomp_critical_user_"

LOCK_KINDS = (WaitKind.LOCK, WaitKind.NEST_LOCK, WaitKind.CRITICAL, WaitKind.ATOMIC)

_WAITS = {
    WaitKind.FOREIGN: "a futex outside OpenMP",
    WaitKind.TEAM_CHANGE: "its team to form or disband",
    WaitKind.TASKWAIT: "child tasks (taskwait)",
    WaitKind.DEPENDENCES: "a task's dependences",
    WaitKind.TASKGROUP: "the tasks of a taskgroup",
    WaitKind.EVENT: "a detached task's event",
    WaitKind.ORDERED: "its ordered turn",
    WaitKind.DOACROSS: "an earlier iteration (doacross)",
    WaitKind.INTERNAL: "a lock inside libgomp",
}
_BARRIERS = {
    BarrierKind.REGION_END: "the end of the region",
    BarrierKind.WORKSHARE: "the end of a worksharing construct",
}
_STATES = {
    State.WORK_SERIAL: "serial",
    State.WORK_PARALLEL: "working",
    State.WORK_REDUCTION: "working",
    State.IDLE: "idle",
    State.OVERHEAD: "in libgomp",
}


class Activity(NamedTuple):
    state: str
    waits_for: str = ""
    place: Place | None = None

    def __str__(self) -> str:
        if not self.waits_for:
            return {"serial": "in serial code"}.get(self.state, self.state)
        return f"waiting for {self.waits_for}"


def lock_name(look: Look, kind: WaitKind, address: int | None) -> str:
    if kind == WaitKind.ATOMIC:
        return "the atomic lock"
    if kind == WaitKind.CRITICAL:
        symbol = look.target.symbol_at(address) if address else None
        if symbol is not None and symbol.name.startswith(_CRITICAL_PREFIX):
            return f"critical({symbol.name[len(_CRITICAL_PREFIX):]})"
        unnamed = address is None or any(look.target.modules.at(address) is runtime.module
                                         for runtime in look.runtimes)
        return "critical" if unnamed else f"critical({address:#x})"
    noun = "nest lock" if kind == WaitKind.NEST_LOCK else "lock"
    return f"{noun} {look.variables.describe(address)}" if address else f"a {noun}"


def _barrier(wait: WaitInfo, region: OmpRegion | None) -> str:
    text = _BARRIERS.get(wait.barrier or BarrierKind.UNKNOWN, "a barrier")
    if region is None or region.info.in_transition or not wait.barrier:
        return text
    if region.info.awaits_tasks:
        return f"{text} (all arrived; tasks remain)"
    at_end = wait.barrier == BarrierKind.REGION_END
    arrived = region.info.arrived_end if at_end else region.info.arrived_inner
    return f"{text} ({arrived} of {region.info.team_size} arrived)" if arrived else text


def _awaited(look: Look, wait: WaitInfo | None, thread: OmpThread | None) -> str:
    if wait is None or not wait.kind or wait.kind == WaitKind.DOCK:
        return ""
    if wait.kind == WaitKind.BARRIER:
        return _barrier(wait, look.regions.get(thread.info.region or 0) if thread else None)
    if wait.kind in LOCK_KINDS:
        text = lock_name(look, wait.kind, wait.address)
    else:
        text = _WAITS.get(wait.kind, "libgomp")
    return f"{text}, held by {look.thread_name(wait.holder)}" if wait.holder else text


def wait_in_any(look: Look, lwp: int, thread: OmpThread | None) -> WaitInfo | None:
    """A wait in one copy of libgomp is foreign to the others."""
    own = look.wait_of(lwp, thread.runtime if thread else look.runtimes[0])
    if own is None or own.kind in (WaitKind.NONE, WaitKind.FOREIGN):
        for runtime in look.runtimes:
            wait = look.wait_of(lwp, runtime)
            if wait is not None and wait.kind not in (None, WaitKind.NONE, WaitKind.FOREIGN):
                return wait
    return own


def activity_of(look: Look, lwp: int, thread: OmpThread | None) -> Activity:
    if thread is not None and thread.info.idle:
        return Activity("idle")
    wait = wait_in_any(look, lwp, thread)
    awaited = _awaited(look, wait, thread)
    state = wait.state if wait else None
    if thread is not None and state is None:
        state = (look.readable(thread.handle.state) or (None,))[0]
    if thread is None:
        word = "not OpenMP"
    elif awaited or state is not None and state.name.startswith("WAIT"):
        word = "waiting"
    else:
        word = "unknown" if state is None else _STATES.get(state, "unknown")
    if wait is not None and wait.barrier == BarrierKind.REGION_END:
        return Activity(word, awaited)  # it has left the body, so no line is its own
    return Activity(word, awaited, look.place_of(thread, lwp))


def region_place(look: Look, region: OmpRegion) -> Place | None:
    if region.info.function:
        return look.places.of_body(region.info.function)
    return look.places.of_call(region.info.call_site) if region.info.call_site else None


def region_name(look: Look, region: OmpRegion) -> str:
    if not region.info.level:
        return f"region {region.number} (serial code)"
    place = region_place(look, region)
    return f"region {region.number} ({place})" if place else f"region {region.number}"


def standing_of(look: Look, thread: OmpThread) -> str:
    """Such as "Thread 3 is number 2 of 4 in region 2 (main at solver.c:26)"."""
    name = look.thread_name(thread.info.lwp).capitalize()
    region = look.regions.get(thread.info.region or 0)
    if thread.info.idle:
        return f"{name} is an idle worker"
    if region is None:
        return f"{name} is joining or leaving a team"
    if not region.info.level:
        return f"{name} is in serial code"
    return (f"{name} is number {thread.info.thread_num} of {region.info.team_size} in "
            f"{region_name(look, region)}")
