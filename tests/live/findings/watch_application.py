#!/usr/bin/python3
"""Looks again and again at a real OpenMP application, Debian's GraphicsMagick, while it works.

It must never be called stuck, and must write the same picture as when it is left alone.

usage: PYTHONPATH=tests tests/live/findings/watch_application.py [LOOKS]
"""

import hashlib
import json
import shutil
import sys
from collections import Counter

from soak import complaint

from harness import Target, ompstack

PICTURE = "picture.ppm"
WORK = ["convert", "-size", "1600x1200", "pattern:hexagons", "-swirl", "200", "-blur", "0x6",
        "-rotate", "17", "-resize", "150%", "-median", "2", "-implode", "0.4", PICTURE]
ENV = {"OMP_NUM_THREADS": 4}


def convert(program, verdicts=None):
    """Gives the picture's digest.  With `verdicts`, looks all the while and counts them there."""
    with Target(program, *WORK, env=ENV, ready=False) as target:
        while verdicts is not None and target.process.poll() is None:
            # Status 2: it has not loaded libgomp yet, or has just ended.
            result = ompstack("--json", target.pid, status=(0, 1, 2))
            if result.returncode != 2:
                (process,) = json.loads(result.stdout)["processes"]
                verdicts[complaint(process) or process["verdict"]] += 1
        assert target.wait() == 0, target.output
        return hashlib.sha256((target.directory / PICTURE).read_bytes()).hexdigest()


def main(looks=1000):
    program = shutil.which("gm")
    if not program:
        sys.exit("gm is not installed: it is in Debian's package graphicsmagick")
    expected = convert(program)
    verdicts, digests = Counter(), []
    while sum(verdicts.values()) < looks:
        digests.append(convert(program, verdicts))
    print(f"{sum(verdicts.values())} looks: {dict(verdicts)}")
    print(f"{digests.count(expected)} of {len(digests)} pictures are as when left alone")
    is_right = set(digests) == {expected} and set(verdicts) <= {"running", "idle"}
    return 0 if is_right and verdicts["running"] else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
