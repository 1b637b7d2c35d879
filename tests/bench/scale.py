"""ompstack on large targets, each measure beside its reference.

Usage: ./dev bench scale [threads] [core] [tasks] [sparse] [growth]
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from harness import Target, compile_program, products, report, run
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


def compare(name: str, ours: float, reference: str, theirs: float, unit: str, goal: float) -> None:
    print(f"{name:34} {ours:8.3f} {unit:2}  {reference:16} {theirs:8.3f} {unit:2}  "
          f"ratio {ours / theirs:.3f} (goal {goal})", flush=True)


def threads() -> None:
    bare_stop = compile_program("ompstack/bare_stop.c", openmp=False)
    for count, goal in ((512, 0.25), (4096, 0.15)):
        with crowd(count) as target:

            def settled(measurement: Callable[[], float]) -> float:
                target.wait_until_asleep()
                return measurement()

            def settled_median(measurement: Callable[[], float]) -> float:
                return median(lambda: settled(measurement))

            theirs = settled_median(lambda: seconds("eu-stack", "-s", "-p", target.pid))
            # Only the second reads the C library's source lines, as eu-stack does.
            for name, options in ((f"text report, {count} threads", []),
                                  ("  with --runtime-frames", ["--runtime-frames"])):
                ours = settled_median(lambda: seconds(products.OMPSTACK, *options, target.pid))
                compare(name, ours, "eu-stack -s -p", theirs, "s", goal)
            compare(f"pause, {count} threads",
                    settled_median(lambda: report(target.pid)["pause_ms"]), "bare stop",
                    settled_median(lambda: float(run(bare_stop, target.pid).stdout)), "ms", 3)


def core() -> None:
    with crowd(2048, depth=16) as target:
        path = target.kernel_core()
        frames = statistics.mode(len(thread["frames"]) for thread in report(path)["threads"])
        try:
            reference, theirs = "eu-stack --core", seconds("eu-stack", "--core", path)
        except subprocess.TimeoutExpired:
            reference, theirs = "eu-stack, ended", PATIENCE
        compare(f"core, 2048 threads of {frames} frames", cost(path)[0], reference, theirs, "s",
                0.05)


def sparse() -> None:
    with crowd(4, gibibytes=16) as target:
        path = target.kernel_core()
        elapsed, megabytes, _ = cost(path)
        print(f"sparse core of {path.stat().st_size / 2**30:.0f} GiB: {elapsed:.3f} s, "
              f"{megabytes:.0f} MB (goal 100)")


def tasks() -> None:
    for count in (100_000, 300_000, 1_000_000):
        with crowd(2, tasks=count) as target:
            elapsed, megabytes, lines = cost(target.pid)
            print(f"{count:9,} pending tasks: {elapsed:.3f} s, {megabytes:.0f} MB (goal 300), "
                  f"{lines} lines; {elapsed / count * 1e6:.2f} us a task", flush=True)


def growth() -> None:
    for count in (400, 1000, 2000, 4000):
        with crowd(count) as target:
            elapsed, megabytes, _ = cost(target.pid)
            print(f"{count:9,} threads: {elapsed:.3f} s, {megabytes:.0f} MB; "
                  f"{elapsed / count * 1e6:.0f} us a thread", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (threads, core, tasks, sparse, growth)}
    for name in sys.argv[1:] or parts:
        if name not in parts:
            sys.exit(__doc__)
        parts[name]()


if __name__ == "__main__":
    main()
