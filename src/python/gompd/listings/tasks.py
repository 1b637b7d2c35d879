"""Lists tasks."""

from __future__ import annotations

import collections
import functools
from typing import Any, Iterator

from ..inspect_abi import ALL_TASKS, BRIEF, SOME_TASKS, TASK_LIMIT
from .teams import in_tree_order
from .text import count, place, ranges, table
from .view import View
from .words import region_name

# Unless all is asked for:
MAX_PENDING = TASK_LIMIT - 1  # tasks shown of one region; one more tells that there are more
MAX_ALIKE = 4  # siblings with one body and state that are listed singly
MAX_DEPENDENCES = 3  # shown for one task

MAX_INDENT = 16  # levels; a deeper task names its parent instead


def _walk(tasks: list[Any], full: bool) -> Iterator[tuple[int, list[Any]]]:
    """Yields each line's depth and its tasks."""
    ids, children = {task.id for task in tasks}, collections.defaultdict(list)
    for task in tasks:
        children[task.parent if task.parent in ids else None].append(task)

    def groups(parent: int | None) -> Iterator[list[Any]]:
        alike = collections.defaultdict(list)
        for task in children.get(parent, ()):
            single = full or task.thread or task.id in children
            alike[task.id if single else (task.entry, task.state)].append(task)
        for group in alike.values():
            yield from [group] if len(group) > MAX_ALIKE else ([task] for task in group)

    stack = [groups(None)]
    while stack:
        group = next(stack[-1], None)
        if group is None:
            stack.pop()
        else:
            yield len(stack) - 1, group
            stack.append(groups(group[0].id))


def _title(region: Any, group: list[Any]) -> str:
    task = group[0]
    if task.kind == "implicit":
        number = f" {region.members.index(task.thread)}" if task.thread in region.members else ""
        return f"implicit task{number}" if region.level else "initial task"
    noun = "undeferred task" if task.undeferred else "task"
    noun = count(len(group), noun) if len(group) > 1 else noun
    if task.function == "GOMP_taskwait_depend_nowait":  # it has no body, and so no line of its own
        return f"{noun} for taskwait depend nowait"
    where = place(task.function or task.entry, task.file, task.line)
    return f"{noun} in {where}" if where else noun


def _holds(view: View) -> dict[int, list[str]]:
    """What holds each blocked task.  The report names the items of the first few only."""
    dependences, holds = view.report.process.dependences, collections.defaultdict(list)
    names = {each.address: each.name for each in dependences if each.name}
    variable_at = functools.lru_cache(maxsize=None)(view.target.variable_at)
    for each in dependences:
        item = each.address and (names.get(each.address) or variable_at(int(each.address, 16))
                                 or each.address)
        holds[each.task].append(
            f"after {f'task {each.predecessor}' if each.predecessor else 'a task not shown'}"
            + (f" ({item})" if item else ""))
    return holds


def _notes(task: Any, depth: int, holds: list[str], full: bool) -> Iterator[str]:
    yield from holds if full or len(holds) <= MAX_DEPENDENCES else [*holds[:MAX_DEPENDENCES], "..."]
    if task.priority:
        yield f"priority {task.priority}"
    if task.final:
        yield "final"
    if depth > MAX_INDENT:
        yield f"child of task {task.parent}"


def tasks(view: View, number: int | None, full: bool) -> list[str]:
    report = view.read(BRIEF | (ALL_TASKS if full else SOME_TASKS))
    selected, holds = report.threads.get(view.selected_lwp), _holds(view)
    by_region = collections.defaultdict(list)
    for task in report.process.tasks:
        by_region[task.region, task.state in ("running", "suspended")].append(task)
    lines = []
    for region in in_tree_order(view) if number is None else [view.region(number)]:
        started, pending = by_region[region.id, True], by_region[region.id, False]
        shown = pending[:None if full else MAX_PENDING]
        rows = [["  Id", "State", "Thread", "Task", "Notes"]]
        for depth, group in _walk(started + shown, full):
            task = group[0]
            mark = "*" if selected and selected.task == task.id else " "
            rows.append([f"{mark} {ranges(each.id for each in group)}", task.state or "unknown",
                         view.ids.get(task.thread, ""),
                         "  " * min(depth, MAX_INDENT) + _title(region, group),
                         "" if group[1:] else ", ".join(_notes(task, depth, holds[task.id], full))])
        lines += ["", f"Tasks of {region_name(region)}:", *table(rows, view.encoding)]
        if len(shown) < len(pending):
            total = f" ({region.queued_tasks} are queued)" if region.queued_tasks else ""
            lines.append(f"Only {MAX_PENDING} pending tasks are shown{total}: -full shows all.")
    return lines[1:] or ["There are no tasks."]
