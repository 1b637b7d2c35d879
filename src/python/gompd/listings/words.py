"""Words for the report's threads, waits and regions."""

from __future__ import annotations

import os
import re
from typing import Any

from .text import place
from .view import View

_STATES = {"work_serial": "serial", "work_parallel": "working", "work_reduction": "working",
           "idle": "idle", "overhead": "in libgomp"}


def frame_place(frame: Any) -> str:
    if frame is None:
        return ""
    name = frame.owner or frame.function
    if not name and frame.offset:
        name = f"{os.path.basename(frame.module)}+{frame.offset}"
    return place(name or frame.pc, frame.file, frame.line)


def own_frames(thread: Any) -> list[Any]:
    """Without a worker's start-up, which may have frames of a sanitizer or a static C library."""
    if thread.role in (None, "initial") or thread.frames_cut:
        return list(thread.frames)
    inner = (index for index, frame in enumerate(thread.frames) if frame.runtime)
    return list(thread.frames[:max(inner, default=len(thread.frames))])


def thread_place(view: View, thread: Any) -> str:
    """Where a thread is in the program's own code, as the findings give it."""
    if thread.state in ("wait_barrier_implicit_parallel", "idle"):
        return ""  # it has left the body, so no line is its own
    # A body that ends in a call leaves no frame, and the frames outside it are no substitute.
    region = view.report.regions.get(thread.region)
    end = region.start_frame if region and region.primary == thread.lwp else None
    frames = own_frames(thread)[:end]
    if thread.top_python_frame is not None:
        line = thread.python_frames[thread.top_python_frame]
        if end is None or (line.frame is not None and line.frame < end):
            return place(line.function, line.file, line.line)
    top = thread.top_frame
    if top is not None and top < len(frames) and frames[top].origin != "python":
        return frame_place(frames[top])
    return frame_place(next((each for each in frames if each.origin == "program"), None))


def state_of(thread: Any) -> str:
    if thread.role is None and thread.state is not None:
        return "not OpenMP"
    if thread.wait or (thread.state or "").startswith("wait"):
        return "waiting"
    return _STATES.get(thread.state, "unknown")


def wait_of(view: View, thread: Any) -> str:
    """What follows "waiting": the report's own words, and how far the wait has got."""
    wait, region = thread.wait, view.report.regions.get(thread.region)
    if wait is None:
        return ""
    text = str(wait.description)
    if wait.holder:
        holder = view.thread_name(wait.holder)
        return f"{text} ({holder})" if wait.kind == "join" else f"{text}, held by {holder}"
    if not wait.barrier or region is None or region.in_transition:
        return text
    if region.awaits_tasks:
        return f"{text} (all arrived; tasks remain)"
    arrived = region.arrived_end if wait.barrier == "region-end" else region.arrived_inner
    return f"{text} ({arrived} of {region.team_size} arrived)" if arrived else text


def as_cell(description: str) -> str:
    """A column's heading stands in for the first word of "for lock a" or "at a barrier"."""
    return re.sub("^(for|at|in|on) ", "", description)


def region_place(region: Any) -> str:
    """In stripped code, that of its body."""
    named = place(region.function, region.file, region.line)
    return named or frame_place(region.body or region.call_site)


def region_name(region: Any) -> str:
    where = region_place(region) if region.level else "serial code"
    return f"region {region.id} ({where})" if where else f"region {region.id}"


def standing_of(view: View, thread: Any) -> str:
    """Such as "Thread 3 is number 2 of 4 in region 2 (main at solver.c:26)"."""
    name, region = view.thread_name(thread.lwp).capitalize(), view.report.regions.get(thread.region)
    if thread.role is None:
        return f"{name} is not an OpenMP thread"
    if thread.state == "idle":
        return f"{name} is an idle worker"
    if region is None:
        return f"{name} is joining or leaving a team"
    if not region.level:
        return f"{name} is in serial code"
    return f"{name} is number {thread.thread_num} of {region.team_size} in {region_name(region)}"
