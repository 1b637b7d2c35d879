"""What the agent costs: the time of each construct with it, over the time without.

Two processes take turns, so that both see the same machine.  They are started afresh several
times, since where the heap and the stacks fall changes a contended construct's time.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
from contextlib import ExitStack

from harness import compile_program, environment

NO_TASKS = {"GOMPD_AGENT_TASKS": "off"}
# Each row's title, its construct in overhead.c, its settings and its target.
CONSTRUCTS = {
    "region": ("empty region", "region", {}, 1.15),
    "barrier": ("barrier", "barrier", {}, 1.10),
    "task": ("empty task", "task", {}, 1.5),
    "undeferred": ("empty task with if(0)", "undeferred", {}, None),
    "task-off": ("empty task, GOMPD_AGENT_TASKS=off", "task", NO_TASKS, 1.1),
    "undeferred-off": ("the same with if(0)", "undeferred", NO_TASKS, None),
    "lock": ("uncontended lock pair", "lock", {}, 1.35),
    "loop": ("dynamic loop iteration", "loop", {}, 1.02),
}
LIBRARIES = 2000
LOADING = {
    "libraries": (f"loading {LIBRARIES} libraries", [], 1.3),
    "closing": ("the same, closing every other", ["close"], 1.3),
}
TURNS = 5


def time_construct(construct, settings, times):
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(
            [compile_program("agent/overhead.c")], bufsize=1, text=True,
            env=environment({"OMP_PROC_BIND": "true", **settings}, agent=agent),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)) for agent in (False, True)]
        for turn in range(TURNS):
            for agent in (turn % 2, 1 - turn % 2):
                print(construct, file=processes[agent].stdin)
                times[agent].append(float(processes[agent].stdout.readline()))


def time_loading(arguments):
    """CPU milliseconds of the whole program, without the agent and with it."""
    library = compile_program("agent/many_libraries.c", "-DLIBRARY", "-shared", "-fPIC",
                              traceable=False)
    host = compile_program("agent/many_libraries.c", "-ldl", openmp=False)
    times = [], []
    with tempfile.TemporaryDirectory() as directory:
        for number in range(LIBRARIES):
            shutil.copy(library, f"{directory}/{number}.so")
        for agent in [False, True] * TURNS:
            process = subprocess.Popen([host, directory, str(LIBRARIES), *arguments],
                                       env=environment({}, agent=agent), stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            times[agent].append((usage.ru_utime + usage.ru_stime) * 1000)
    return times


def show(title, times, unit, target):
    without, under = map(statistics.median, times)
    ratio = under / without
    goal = f"{target:8.2f}{'  MISSED' if ratio > target else ''}" if target else ""
    print(f"{title:36}{without:7.1f} {unit}{under:7.1f} {unit}{ratio:7.2f}{goal}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[*CONSTRUCTS, *LOADING])
    parser.add_argument("--starts", type=int, default=40, help="pairs of processes")
    arguments = parser.parse_args()

    print(f"Constructs: medians of {arguments.starts * TURNS} interleaved runs, two threads.  "
          f"Loading: CPU time, medians of {TURNS}.")
    print(f"{'':36}{'without':>10}{'with':>10}{'ratio':>7}{'target':>8}")
    for row in arguments.rows:
        if row in LOADING:
            title, options, target = LOADING[row]
            show(title, time_loading(options), "ms", target)
            continue
        title, construct, settings, target = CONSTRUCTS[row]
        times = [], []
        for _ in range(arguments.starts):
            time_construct(construct, settings, times)
        show(title, times, "ns", target)


if __name__ == "__main__":
    main()
