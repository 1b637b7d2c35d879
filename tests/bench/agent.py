"""What the agent costs: the time of each construct with it, over the time without.

Two processes take turns, so that both see the same machine.  They are started afresh several
times, since where the heap and the stacks fall changes a contended construct's time.
"""

import argparse
import statistics
import subprocess
from contextlib import ExitStack

from harness import compile_program, environment

CONSTRUCTS = {
    "region": ("empty region", 1.15),
    "barrier": ("barrier", 1.10),
    "task": ("empty task", 1.5),
    "undeferred": ("empty task with if(0)", None),
    "lock": ("uncontended lock pair", 1.35),
    "loop": ("dynamic loop iteration", 1.02),
}
TURNS = 5


def measure(program, names, times):
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(
            [program], env=environment({"OMP_PROC_BIND": "true"}, agent=agent), bufsize=1,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)) for agent in (False, True)]
        for name in names:
            for turn in range(TURNS):
                for agent in (turn % 2, 1 - turn % 2):
                    print(name, file=processes[agent].stdin)
                    times[name][agent].append(float(processes[agent].stdout.readline()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("constructs", nargs="*", default=list(CONSTRUCTS))
    parser.add_argument("--starts", type=int, default=40, help="pairs of processes")
    arguments = parser.parse_args()
    program = compile_program("agent/overhead.c")
    times = {name: ([], []) for name in arguments.constructs}
    for _ in range(arguments.starts):
        measure(program, arguments.constructs, times)

    print(f"medians of {arguments.starts * TURNS} interleaved runs, two threads")
    print(f"{'':24}{'without':>10}{'with':>10}{'ratio':>7}{'target':>8}")
    for name, samples in times.items():
        title, target = CONSTRUCTS[name]
        without, under = map(statistics.median, samples)
        ratio = under / without
        goal = f"{target:8.2f}{'  MISSED' if ratio > target else ''}" if target else ""
        print(f"{title:24}{without:7.1f} ns{under:7.1f} ns{ratio:7.2f}{goal}")


if __name__ == "__main__":
    main()
