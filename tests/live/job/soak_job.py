#!/usr/bin/python3
"""Looks again and again at MPI jobs that do not hang.  None may ever be called stuck.

The jobs are the healthy scenes of mpi/scenes.c, and Debian's GROMACS on a box of water.

usage: PYTHONPATH=tests tests/live/job/soak_job.py [--looks N] [--mpi NAME] [--run] [JOB...]
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from job_cases import STUCK

from harness import mpi, ompstack, products
from harness.gromacs import prepare_water

JOBS = ("pingpong", "slow_rank", "long_transfer", "churn", "gromacs")


def start_gromacs(directory, under):
    """Two ranks for the particles and one for the mesh, each with two threads."""
    if not shutil.which("gmx_mpi"):
        sys.exit("gmx_mpi is not installed: it is in Debian's package gromacs")
    job = mpi.OPEN_MPI.launch(3, *under, "gmx_mpi", "mdrun", "-s", prepare_water(directory),
                              "-npme", 1, "-ntomp", 2, "-pin", "off", ready=False)
    job.wait_for_output("starting mdrun")
    return job


def watch(name, options):
    """Counts the verdicts.  One that is wrong is counted with its words, and its report is kept."""
    under = (products.OMPSTACK, "run", "--") if options.run else ()
    verdicts = Counter()
    with tempfile.TemporaryDirectory() as directory:
        while sum(verdicts.values()) < options.looks:
            # A scene ends itself after some minutes, so it is started anew well before that.
            with (start_gromacs(directory, under) if name == "gromacs"
                  else getattr(mpi, options.mpi).play(name, under=under)) as job:
                for _ in range(min(100, options.looks - sum(verdicts.values()))):
                    text = ompstack("--json", "--children", job.pid, status=(0, 1)).stdout
                    verdict = json.loads(text)["job"]
                    if verdict["verdict"] in STUCK or verdict["findings"]:
                        with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as kept:
                            kept.write(text)
                        verdicts[f"WRONG: {verdict['summary']} ({kept.name})"] += 1
                    else:
                        verdicts[verdict["verdict"]] += 1
            for made in Path(directory).iterdir():
                made.unlink()
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--looks", type=int, default=2000)
    parser.add_argument("--mpi", default="OPEN_MPI", help="for the scenes; see harness/mpi.py")
    parser.add_argument("--run", action="store_true", help="start each rank under ompstack run")
    parser.add_argument("jobs", nargs="*", default=JOBS)
    options = parser.parse_args()
    is_right = True
    for name in options.jobs:
        verdicts = watch(name, options)
        print(f"{name}: {dict(verdicts)}", flush=True)
        is_right &= set(verdicts) <= {"running", "unknown"} and verdicts["running"] > 0
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
