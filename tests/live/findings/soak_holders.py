#!/usr/bin/python3
"""Compares what the machine code says of holders with the agent's records, and fails on any claim
that is wrong, or if a program gave none.  It steps through the hard cases in several builds, then
samples them and GraphicsMagick (build-aux/install-packages soak), for STACKS stacks in all.

usage: PYTHONPATH=tests tests/live/findings/soak_holders.py [STACKS]
"""

import platform
import sys
from collections import Counter

from holder_support import EXCEPTIONS, PASSIVE, SECTIONS, compare_samples, compare_steps

from harness import Target, compile_program, run, wait_until
from harness.compiler import scratch_directory

BUILDS = [(SECTIONS, "-O0"), (SECTIONS, "-O2 -s"), (SECTIONS, "-O3 -no-pie -fno-pie -march=native"),
          (SECTIONS, "-Os -fno-plt"), (EXCEPTIONS, "-O0"), (EXCEPTIONS, "-O2 -s")]
THREADS = 48
COLUMNS = ("looks", "stacks", "held", "claims", "sites", "wrong")


def measurements(stacks):
    for source, flags in BUILDS if platform.machine() == "x86_64" else ():
        yield f"stepped {source} {flags}", compare_steps(compile_program(source, *flags.split()))
    for source, flags in BUILDS:
        with Target(compile_program(source, *flags.split()), "run", THREADS, env=PASSIVE,
                    agent=True) as target:
            looks = -(-stacks // (2 * len(BUILDS) * THREADS))
            yield f"sampled {source} {flags}", compare_samples(target.pid, looks)
    # It reads each row of such a file in a critical section, and sums the differences in another.
    image = scratch_directory() / "image.ppm"
    run("gm", "convert", "-size", "1200x1200", "gradient:red-blue", image)
    with Target("gm", "benchmark", "-duration", 3600, "compare", "-metric", "mse", image, image,
                ready=False, agent=True, env={**PASSIVE, "OMP_NUM_THREADS": THREADS}) as target:
        wait_until(lambda: len(target.threads()) == THREADS, "its team")
        yield "sampled GraphicsMagick", compare_samples(target.pid, -(-stacks // (2 * THREADS)))


def show(name, values):
    print(f"{name:66}" + "".join(f"{value:>8}" for value in values), flush=True)


def main():
    total, has_failed = Counter(), False
    show("", COLUMNS)
    for name, counts in measurements(int(sys.argv[1]) if sys.argv[1:] else 100_000):
        show(name, (counts[column] for column in COLUMNS))
        for complaint in sorted(set(counts.pop("complaints"))):
            print("   ", complaint)
        total.update(counts)
        has_failed |= bool(counts["wrong"] or not counts["claims"])
    show("total", (total[column] for column in COLUMNS))
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
