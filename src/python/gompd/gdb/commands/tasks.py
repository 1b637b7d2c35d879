"""Lists tasks."""

from __future__ import annotations

import collections
import functools
from typing import Iterable, Iterator, NamedTuple

from ...enums import TaskKind, TaskState
from ...handles import Task
from ...records import TaskInfo
from ..describe import region_name
from ..look import Look, OmpRegion
from ..text import count, ranges, table
from .base import Listing
from .teams import in_tree_order, region_by_number, region_numbers

# Without -full:
MAX_PENDING = 2000  # tasks read from one region
MAX_ALIKE = 4  # siblings with one body and state that are listed singly
MAX_DEPENDENCES = 3  # shown for one task

MAX_INDENT = 16  # levels; a deeper task names its parent instead


class _Task(NamedTuple):
    handle: Task
    info: TaskInfo


class _Tree:
    """One region's tasks, numbered in the order shown."""

    def __init__(self, look: Look, region: OmpRegion, full: bool, first_number: int) -> None:
        self._look, self._full = look, full
        pending = look.listed(region.handle.pending_tasks, None if full else MAX_PENDING + 1)
        self.is_cut = not full and len(pending) > MAX_PENDING
        handles = look.listed(region.handle.running_tasks) + pending[:-1 if self.is_cut else None]
        infos = ((handle, look.readable(handle.info)) for handle in handles)
        self.tasks = {info.id: _Task(handle, info) for handle, info in infos if info}
        self._groups = list(self._walk())
        order = (task.info.id for _, group in self._groups for task in group)
        self._numbers = {task: number for number, task in enumerate(order, first_number)}

    def _walk(self) -> Iterator[tuple[int, list[_Task]]]:
        """Yields each line's depth and its tasks."""
        children = collections.defaultdict(list)
        for task in self.tasks.values():
            children[task.info.parent if task.info.parent in self.tasks else None].append(task)

        def groups(parent: int | None) -> Iterator[list[_Task]]:
            alike = collections.defaultdict(list)
            for task in children.get(parent, ()):
                info = task.info
                single = self._full or info.thread or info.id in children
                alike[info.id if single else (info.function, info.state)].append(task)
            for group in alike.values():
                yield from [group] if len(group) > MAX_ALIKE else ([task] for task in group)

        stack = [groups(None)]
        while stack:
            group = next(stack[-1], None)
            if group is None:
                stack.pop()
            else:
                yield len(stack) - 1, group
                stack.append(groups(group[0].info.id))

    def _title(self, group: list[_Task]) -> str:
        info = group[0].info
        if info.kind == TaskKind.INITIAL:
            return "initial task"
        if info.kind == TaskKind.IMPLICIT:
            return f"implicit task {info.thread_num}"
        noun = "undeferred task" if info.kind == TaskKind.UNDEFERRED else "task"
        noun = count(len(group), noun) if len(group) > 1 else noun
        return f"{noun} in {self._look.places.of_body(info.function)}" if info.function else noun

    def _dependences(self, task: _Task) -> Iterator[str]:
        holds = self._look.listed(task.handle.dependences,
                                  None if self._full else MAX_DEPENDENCES + 1)
        for index, hold in enumerate(holds):
            if index == MAX_DEPENDENCES and not self._full:
                yield "..."
                return
            number = self._numbers.get(hold.predecessor or 0)
            item = f" ({self._look.variables.describe(hold.address)})" if hold.address else ""
            yield f"after {f'task {number}' if number else 'a task not shown'}{item}"

    def _notes(self, task: _Task, depth: int) -> Iterator[str]:
        info = task.info
        if info.state == TaskState.BLOCKED:
            yield from self._dependences(task)
        if info.priority:
            yield f"priority {info.priority}"
        if info.is_final:
            yield "final"
        if depth > MAX_INDENT:
            yield f"child of task {self._numbers[info.parent or 0]}"

    def rows(self, current: int | None) -> Iterator[list[str]]:
        for depth, group in self._groups:
            info = group[0].info
            numbers = ranges(self._numbers[task.info.id] for task in group)
            yield [f"{'*' if info.id == current else ' '} {numbers}",
                   info.state.name.lower() if info.state else "unknown",
                   self._look.thread_name(info.thread).split()[1] if info.thread else "",
                   "  " * min(depth, MAX_INDENT) + self._title(group),
                   ", ".join(self._notes(group[0], depth)) if len(group) == 1 else ""]


class InfoTasks(Listing):
    """Show the tree of tasks with their states, those not started too.
Usage: info omp tasks [-full] [ID]

A task is running, suspended beneath another, queued, blocked on dependences, or detached and
awaiting its event.  Thread is GDB's id, and "*" marks the selected thread's task.  ID, from "info
omp regions", limits the list to one region.  -full lists each task, however many there are."""

    name = "info omp tasks"

    def choices(self, before: list[str]) -> Iterable[str]:
        return region_numbers() + ([] if before else ["-full"])

    def lines(self, look: Look, argument: str) -> list[str]:
        words = argument.split()
        full = "-full" in words
        chosen = " ".join(word for word in words if word != "-full")
        regions = [region_by_number(look, self.number(chosen))] if chosen else in_tree_order(look)
        thread = look.readable(look.selected_thread)
        rows = functools.partial(_Tree.rows, current=thread.info.task if thread else None)
        lines: list[str] = []
        first_number = 1
        for region in regions:
            tree = _Tree(look, region, full, first_number)
            first_number += len(tree.tasks)
            lines += ["", f"Tasks of {region_name(look, region)}:",
                      *table([["  Id", "State", "Thread", "Task", "Notes"], *rows(tree)])]
            if tree.is_cut:
                queued = region.info.tasks_queued
                total = f" ({queued} are queued)" if queued else ""
                lines.append(f"Only {MAX_PENDING} pending tasks are shown{total}: -full shows all.")
        return lines[1:] or ["There are no tasks."]
