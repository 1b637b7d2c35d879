#!/usr/bin/python3
"""Takes single reports of healthy programs at work.  Of each, 95% must have no finding at all.

Each program has as many threads as CPUs, which is libgomp's default.  The applications are
Debian's, and scikit-learn is that of the fetched matrix.

usage: PYTHONPATH=tests tests/live/findings/soak_slowness.py [--reports N] [PROGRAM...]
"""

import argparse
import json
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from watch_application import WORK

from harness import Target, Unavailable, compile_program, ompstack, products
from harness.commands import fetched
from harness.gromacs import prepare_water

CLEAN_SHARE = 0.95
CPUS = len(os.sched_getaffinity(0))


def installed(program, package):
    if not shutil.which(program):
        raise Unavailable(f"{program} is not installed: it is in Debian's package {package}")
    return program


def scene(name, policy):
    return lambda directory: Target(compile_program("findings/slowness.c", "-ldl"), name,
                                    env={"OMP_WAIT_POLICY": policy})


def graphicsmagick(directory):
    return Target(installed("gm", "graphicsmagick"), *WORK, ready=False)


def gromacs(directory, ranks=1, threads=CPUS):
    target = Target(installed("gmx", "gromacs"), "mdrun", "-s", prepare_water(directory), "-ntmpi",
                    ranks, "-ntomp", threads, "-pin", "off", ready=False)
    target.wait_for_output("starting mdrun")
    return target


def gromacs_with_two_ranks(directory):
    """From four CPUs on, each of these threads has a pool."""
    return gromacs(directory, 2, max(CPUS // 2, 1))


def xtb(directory):
    """Optimizes the geometry of 27 molecules of water."""
    corners = [(3.1 * x, 3.1 * y, 3.1 * z) for x in range(3) for y in range(3) for z in range(3)]
    atoms = [f"{element} {x + dx:.2f} {y + dy:.2f} {z:.2f}" for x, y, z in corners
             for element, dx, dy in (("O", 0, 0), ("H", 0.76, 0.59), ("H", -0.76, 0.59))]
    geometry = Path(directory, "water.xyz")
    geometry.write_text("\n".join([str(len(atoms)), "", *atoms, ""]))
    return Target(installed("xtb", "xtb"), geometry, "--opt", ready=False,
                  env={"OPENBLAS_NUM_THREADS": 1})


def sklearn(directory):
    return Target(fetched("sklearn", "bin/python"), products.PROGRAMS / "findings/train.py")


PROGRAMS = {
    "short-regions": scene("short_regions", "active"),
    "uneven": scene("always_the_same_is_late", "passive"),
    "critical": scene("seldom_in_critical", "passive"),
    "graphicsmagick": graphicsmagick,
    "gromacs": gromacs,
    "gromacs-ranks": gromacs_with_two_ranks,
    "xtb": xtb,
    "sklearn": sklearn,
}


def take_reports(start, count):
    """Gives each report with the seconds that it took.  A program that ends is started anew."""
    while count:
        with tempfile.TemporaryDirectory() as directory, start(directory) as target:
            while count and target.process.poll() is None:
                time.sleep(random.uniform(0, 0.1))
                began = time.monotonic()
                # Status 2: it has not loaded libgomp yet, or has just ended.
                result = ompstack("--json", target.pid, status=(0, 1, 2))
                if result.returncode != 2:
                    count -= 1
                    yield json.loads(result.stdout)["processes"][0], time.monotonic() - began
            assert not target.process.poll(), target.output


def soak(name, count):
    reports, seconds = zip(*take_reports(PROGRAMS[name], count))
    found = [each for report in reports for each in report["findings"]]
    clean = sum(not report["findings"] for report in reports)
    running = sum(report["verdict"] == "running" for report in reports)
    print(f"{name}: {clean} of {count} without a finding; {running} in a region; a report took "
          f"{1000 * statistics.median(seconds):.0f} ms, and at most {1000 * max(seconds):.0f}",
          flush=True)
    for kind, times in Counter(each["kind"] for each in found).items():
        example = next(each for each in found if each["kind"] == kind)
        print(f"  {times} {kind}, such as:", example["message"], *example["evidence"], sep="\n    ")
    return running > 0 and clean >= CLEAN_SHARE * count


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reports", type=int, default=200)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=", ".join(PROGRAMS))
    options = parser.parse_args()
    for name in set(options.programs) - set(PROGRAMS):
        parser.error(f"{name} is not one of {', '.join(PROGRAMS)}")
    try:
        return not all([soak(name, options.reports) for name in options.programs or PROGRAMS])
    except Unavailable as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main())
