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
from typing import NamedTuple

from harness import Target, compile_program, ompstack, run
from harness.table import Table
from live.runtime.large_targets import start_large

REPEATS = 5


class Row(NamedTuple):
    shape: str
    size: int
    label: str
    agent: bool = False


ROWS = [
    Row("recursion", 40_000, "tasks deep, with the agent", agent=True),
    Row("ring", 4000, "threads in a ring of nest locks"),
    Row("convoy", 4000, "threads in a convoy of them"),
    Row("task-ring", 4000, "explicit tasks in such a ring"),
    Row("nesting", 4000, "nesting levels"),
    Row("nested-teams", 4000, "levels with a worker each"),
    Row("tasks", 4096, "threads, each in a task"),
    Row("events", 4096, "threads, each awaiting an event"),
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


def cells(row: Row) -> list[str]:
    quarter, full = measure(row, row.size // 4), measure(row, row.size)
    return [f"{row.size:,} {row.label}", f"{full.pause_ms:.0f} ms", f"{full.bare_ms:.1f} ms",
            f"{full.seconds:.2f} s", f"{full.cpu_seconds / quarter.cpu_seconds:.1f}"]


def main() -> None:
    rows = {row.shape: row for row in ROWS}
    if not set(sys.argv[1:]) <= set(rows):
        sys.exit(f"{__doc__}\nNames: {' '.join(rows)}")
    table = Table("Target", "Pause", "Bare stop", "Whole report", "Growth")
    for name in sys.argv[1:] or rows:
        table.row(*cells(rows[name]))


if __name__ == "__main__":
    main()
