"""How long ompstack stops targets that are large in one way, at a quarter of the size and at all.

Usage: ./dev bench pause [NAME...]

Growth is ompstack's CPU time at the full size over that at a quarter: 4 is linear, 16 quadratic.
"""

import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Optional

from harness import Target, compile_program, ompstack, run
from live.runtime.large_targets import start_large

REPEATS = 5


class Row(NamedTuple):
    shape: str
    size: int
    label: str
    goal_ms: Optional[int] = None
    goal_ratio: Optional[int] = None  # to the bare stop
    agent: bool = False


ROWS = [
    Row("recursion", 40_000, "tasks deep, with the agent", goal_ms=500, agent=True),
    Row("ring", 4000, "threads in a ring of nest locks", goal_ratio=3),
    Row("convoy", 4000, "threads in a convoy of them", goal_ratio=3),
    Row("task-ring", 4000, "explicit tasks in such a ring", goal_ratio=3),
    Row("nesting", 4000, "nesting levels", goal_ms=200),
    Row("nested-teams", 4000, "levels with a worker each", goal_ratio=3),
    Row("tasks", 4096, "threads, each in a task", goal_ratio=2),
    Row("events", 4096, "threads, each awaiting an event", goal_ratio=2),
    Row("doacross", 1000, "threads in a doacross loop"),
    Row("readers", 40_000, "readers of one dependence"),
    Row("libraries", 3000, "libraries"),
]


class Cost(NamedTuple):
    pause_ms: float
    bare_ms: float
    seconds: float
    cpu_seconds: float


@contextmanager
def many_libraries(count: int) -> Iterator[Target]:
    library = compile_program("agent/many_libraries.c", "-DLIBRARY", "-shared", "-fPIC",
                              traceable=False)
    host = compile_program("agent/many_libraries.c", "-ldl", openmp=False)
    with tempfile.TemporaryDirectory() as directory:
        for number in range(count):
            shutil.copy(library, f"{directory}/{number}.so")
        with Target(host, directory, count, "stay") as target:
            yield target


@contextmanager
def started(row: Row, size: int) -> Iterator[Target]:
    # Doacross waits never sleep.  On one CPU, they leave ompstack room to run.
    aside = ("taskset", "-c", max(os.sched_getaffinity(0)))
    with (many_libraries(size) if row.shape == "libraries" else start_large(
            row.shape, size, row.agent, aside if row.shape == "doacross" else ())) as target:
        yield target


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_once(row: Row, target: Target) -> Cost:
    def settle() -> None:
        if row.shape != "doacross":
            target.wait_until_asleep()

    bare_ms = float(run(compile_program("ompstack/bare_stop.c", openmp=False), target.pid).stdout)
    settle()
    cpu, clock = children_cpu(), time.perf_counter()
    output = ompstack("--json", target.pid).stdout
    cpu, clock = children_cpu() - cpu, time.perf_counter() - clock
    settle()
    return Cost(json.loads(output)["processes"][0]["pause_ms"], bare_ms, clock, cpu)


def measure(row: Row, size: int) -> Cost:
    with started(row, size) as target:
        costs = [measure_once(row, target) for _ in range(REPEATS)]
    return Cost(*map(statistics.median, zip(*costs)))


def print_row(row: Row) -> None:
    quarter, full = measure(row, row.size // 4), measure(row, row.size)
    goal = f"{row.goal_ms} ms" if row.goal_ms else ""
    if row.goal_ratio:
        goal = f"{row.goal_ratio} times; is {full.pause_ms / full.bare_ms:.1f}"
    print(f"{row.size:6,} {row.label:32} {full.pause_ms:8.1f} {full.bare_ms:8.1f} "
          f"{full.seconds:7.2f} {full.cpu_seconds:7.2f} "
          f"{full.cpu_seconds / quarter.cpu_seconds:6.1f}  {goal}", flush=True)


def main() -> None:
    rows = {row.shape: row for row in ROWS}
    if not set(sys.argv[1:]) <= set(rows):
        sys.exit(f"{__doc__}\nNames: {' '.join(rows)}")
    print(f"{'':39} pause ms  bare ms  look s   CPU s growth  goal for the pause")
    for name in sys.argv[1:] or rows:
        print_row(rows[name])


if __name__ == "__main__":
    main()
