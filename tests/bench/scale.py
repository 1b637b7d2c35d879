"""ompstack on large targets, each measure beside its reference.

Usage: ./dev bench scale [threads] [core] [growth] [tasks] [sparse]
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from harness import Target, compile_program, products, report, run
from harness.table import Table
from harness.usage import measure

REPEATS = 5
PATIENCE = 60  # seconds; eu-stack can take over ten minutes on the large core


def crowd(threads: int, depth: int = 1, tasks: int = 0, gibibytes: int = 0) -> Target:
    target = Target(compile_program("ompstack/crowd.c"), threads, depth, tasks, gibibytes,
                    env={"OMP_STACKSIZE": "64K", "OMP_WAIT_POLICY": "passive"})
    target.wait_until_asleep()
    return target


def median(measurement: Callable[[], float], repeats: int = REPEATS) -> float:
    return statistics.median(measurement() for _ in range(repeats))


def seconds(*argv: object) -> float:
    started = time.perf_counter()
    run(*argv, timeout=PATIENCE)
    return time.perf_counter() - started


def cost(*args: object) -> tuple[float, float, int]:
    """Seconds, megabytes and lines of ompstack's report."""
    usage = measure(products.OMPSTACK, *args)
    if usage.status != 0:
        sys.exit(f"ompstack exited with {usage.status}:\n{usage.stdout[:2000]}{usage.stderr}")
    return (median(lambda: seconds(products.OMPSTACK, *args), 3), usage.megabytes,
            usage.stdout.count("\n"))


def compare(table: Table, name: str, ours: float, reference: str, theirs: float) -> None:
    table.row(name, f"{ours:.3f} s", f"{reference}: {theirs:.3f} s", f"{ours / theirs:.3f}")


def threads(table: Table) -> None:
    bare_stop = compile_program("ompstack/bare_stop.c", openmp=False)
    for count in 512, 4096:
        with crowd(count) as target:

            def settled(measurement: Callable[[], float]) -> float:
                target.wait_until_asleep()
                return measurement()

            def settled_median(measurement: Callable[[], float]) -> float:
                return median(lambda: settled(measurement))

            theirs = settled_median(lambda: seconds("eu-stack", "-s", "-p", target.pid))
            # Only the second reads the C library's source lines, as eu-stack does.
            for name, options in ((f"Text report, {count:,} threads", []),
                                  ("The same with `--runtime-frames`", ["--runtime-frames"])):
                ours = settled_median(lambda: seconds(products.OMPSTACK, *options, target.pid))
                compare(table, name, ours, "`eu-stack -s -p`", theirs)
            compare(table, f"Pause, {count:,} threads",
                    settled_median(lambda: report(target.pid)["pause_ms"]) / 1000, "the bare stop",
                    settled_median(lambda: float(run(bare_stop, target.pid).stdout)) / 1000)


def core(table: Table) -> None:
    with crowd(2048, depth=16) as target:
        path = target.kernel_core()
        frames = statistics.mode(len(thread["frames"]) for thread in report(path)["threads"])
        try:
            reference, theirs = "`eu-stack --core`", seconds("eu-stack", "--core", path)
        except subprocess.TimeoutExpired:
            reference, theirs = "`eu-stack --core`, ended unfinished", PATIENCE
        compare(table, f"Core of 2,048 threads, {frames} frames each", cost(path)[0], reference,
                theirs)


def add_cost(table: Table, name: str, source: object) -> None:
    elapsed, megabytes, lines = cost(source)
    table.row(name, f"{elapsed:.2f} s", f"{megabytes:.0f} MB", str(lines))


def growth(table: Table) -> None:
    for count in 400, 1000, 2000, 4000:
        with crowd(count) as target:
            add_cost(table, f"{count:,} threads", target.pid)


def tasks(table: Table) -> None:
    for count in 100_000, 300_000, 1_000_000:
        with crowd(2, tasks=count) as target:
            add_cost(table, f"{count:,} pending tasks", target.pid)


def sparse(table: Table) -> None:
    with crowd(4, gibibytes=16) as target:
        path = target.kernel_core()
        add_cost(table, f"Sparse core of {path.stat().st_size / 2**30:.0f} GiB", path)


TABLES = {
    ("Measure", "ompstack", "Reference", "Ratio"): (threads, core),
    ("Target", "Time", "Memory", "Lines of text"): (growth, tasks, sparse),
}


def main() -> None:
    names = {part.__name__ for parts in TABLES.values() for part in parts}
    chosen = set(sys.argv[1:]) or names
    if not chosen <= names:
        sys.exit(__doc__)
    for headings, parts in TABLES.items():
        if wanted := [part for part in parts if part.__name__ in chosen]:
            table = Table(*headings)
            for part in wanted:
                part(table)


if __name__ == "__main__":
    main()
