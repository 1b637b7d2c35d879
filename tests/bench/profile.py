"""How far `ompstack profile` is from the truth of programs that time themselves, how much it slows
them, and how its own cost grows with the threads and the duration."""

import argparse
import json
import os
import resource
import statistics

from harness import Target, compile_program, ompstack, products, run
from harness.table import Table
from harness.usage import measure

CPUS = len(os.sched_getaffinity(0))
POLICIES = ("active", "passive")
SCENES = {"mixed": "Serial, uneven and contended, 3 to 4 ms each", "tasks": "Tasks of 1 to 2 ms",
          "nested": "Nested, 6 ms", "balanced": "Balanced, 1 ms", "brief": "Regions of 20 µs"}


def timed():
    return compile_program("profile/timed.c")


def team(policy, size):
    return {"OMP_NUM_THREADS": size, "OMP_WAIT_POLICY": policy}


def profile_of(pid, *options):
    return json.loads(ompstack("profile", "--json", *options, pid).stdout)["profile"]


def true_shares(output):
    """For each function: its wall share, and its threads' work, lock waits and all the rest."""
    rows = {words[1]: list(map(float, words[2:]))
            for words in map(str.split, output.splitlines()) if words[0] == "TRUTH"}
    elapsed, everything = (sum(row[column] for row in rows.values()) for column in (0, 3))
    return {name: (wall / elapsed, work / everything, lock / everything,
                   (threads - work - lock) / everything)
            for name, (wall, work, lock, threads) in rows.items()}


def worst_error(scene, policy, threads, seconds):
    """In points.  Of a row whose split is withheld, only the wall share counts."""
    with Target(timed(), scene, seconds, env=team(policy, threads), agent=False) as target:
        profile = profile_of(target.pid)
        target.wait()
        truth = true_shares(target.output)
    rows = {row["function"] or "serial": row for row in profile["regions"]}
    errors, withheld = [], False
    for name, shares in truth.items():
        row = rows[name]
        rest = row["barrier"] + row["scheduling"] + row["idle"]
        seen = row["wall"], row["work"], row["lock"], rest
        withheld |= bool(row["withheld"])
        errors += [abs(a - b) for a, b in zip(shares, seen[:1] if row["withheld"] else seen)]
    return f"{100 * max(errors):.1f}" + (", not split" if withheld else "")


def accuracy(seconds):
    sizes = sorted({max(CPUS - 1, 2), max(CPUS, 2)})
    table = Table("Program",
                  *(f"{size} threads, {policy}" for size in sizes for policy in POLICIES))
    for scene, words in SCENES.items():
        table.row(words, *(worst_error(scene, policy, size, seconds)
                           for size in sizes for policy in POLICIES))


def slowdown(seconds, rounds):
    profiler = (products.OMPSTACK, "profile", "-o", os.devnull)
    observers = {"Alone, again": (), "`ompstack profile`": (*profiler, "--"),
                 "With `--rate 40`": (*profiler, "--rate", 40, "--"),
                 "With `--no-stop`": (*profiler, "--no-stop", "--"),
                 "`perf record -g -F 100`": ("perf", "record", "-qgF100", "-o", os.devnull, "--")}

    def speed(prefix, scene, policy):
        output = run(*prefix, timed(), scene, seconds, env=team(policy, CPUS)).stdout
        return float(output.partition("SPEED")[2].split()[0])

    table = Table("Regions", *observers)
    for scene, words in ("balanced", "1 ms"), ("brief", "20 µs"):
        for policy in POLICIES:
            speeds = [[speed(prefix, scene, policy) for prefix in [(), *observers.values()]]
                      for _ in range(rounds)]
            alone, *observed = map(statistics.median, zip(*speeds))
            table.row(f"{words}, {policy}", *(f"{alone / each - 1:.1%}" for each in observed))


def tick_cost(seconds):
    """The difference between two runs leaves out what starting costs."""

    def cpu_and_samples(pid, duration):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        samples = profile_of(pid, "--duration", duration)["samples"]
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, samples

    def microseconds(scene, env):
        program = compile_program("profile/activities.c")
        with Target(program, scene, env=env, agent=False) as target:
            short, long = (cpu_and_samples(target.pid, each) for each in (1, 1 + seconds))
        return f"{1e6 * (long[0] - short[0]) / (long[1] - short[1]):.0f} µs"

    table = Table("Threads", "At a barrier", "Idle", "Not OpenMP's")
    for count in 4, 16, 64, 256, 2000:
        table.row(f"{count:,}", microseconds("late_worker", team("passive", count)),
                  microseconds("serial", team("passive", count)),
                  microseconds("late_worker", {**team("passive", 2), "SLEEPERS": count - 2}))


def memory(seconds):
    table = Table("Duration at 1,000 Hz", "Memory")
    for duration in seconds, 4 * seconds, 16 * seconds:
        with Target(timed(), "mixed", 2 * duration, env=team("passive", 2), agent=False) as target:
            usage = measure(products.OMPSTACK, "profile", "--rate", 1000, "--duration", duration,
                            target.pid)
        assert usage.status == 0, usage.stderr
        table.row(f"{duration:g} s", f"{usage.megabytes:.1f} MB")


def main():
    parts = {"accuracy": lambda scale: accuracy(30 * scale),
             "slowdown": lambda scale: slowdown(2 * scale, 5),
             "ticks": lambda scale: tick_cost(3 * scale), "memory": lambda scale: memory(2 * scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--scale", type=float, default=1, help="of each run's length")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.scale)


if __name__ == "__main__":
    main()
