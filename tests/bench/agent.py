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
from harness.table import Table

NO_TASKS = {"GOMPD_AGENT_TASKS": "off"}
# Each row's title, its construct in overhead.c, and its settings.
CONSTRUCTS = {
    "region": ("Empty region", "region", {}),
    "barrier": ("Barrier", "barrier", {}),
    "task": ("Empty task", "task", {}),
    "task-off": ("Empty task, `GOMPD_AGENT_TASKS=off`", "task", NO_TASKS),
    "undeferred": ("Empty task with `if(0)`", "undeferred", {}),
    "undeferred-off": ("Empty task with `if(0)`, `GOMPD_AGENT_TASKS=off`", "undeferred", NO_TASKS),
    "lock": ("Uncontended lock pair", "lock", {}),
    "loop": ("Iteration of a dynamic loop", "loop", {}),
}
LIBRARIES = 2000
LOADING = {
    "libraries": (f"Loading {LIBRARIES:,} libraries", []),
    "closing": (f"Loading {LIBRARIES:,} libraries, closing every other one", ["close"]),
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


def cells(times, unit):
    without, under = map(statistics.median, times)
    return f"{without:.1f} {unit}", f"{under:.1f} {unit}", f"{under / without:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[*CONSTRUCTS, *LOADING])
    parser.add_argument("--starts", type=int, default=40, help="pairs of processes")
    arguments = parser.parse_args()

    table = Table("Construct", "Without", "With", "Ratio")
    for row in arguments.rows:
        if row in LOADING:
            title, options = LOADING[row]
            table.row(title, *cells(time_loading(options), "ms"))
            continue
        title, construct, settings = CONSTRUCTS[row]
        times = [], []
        for _ in range(arguments.starts):
            time_construct(construct, settings, times)
        table.row(title, *cells(times, "ns"))


if __name__ == "__main__":
    main()
