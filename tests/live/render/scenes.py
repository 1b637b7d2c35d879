"""The scenes of render/scenes.c, and stored reports to vary."""

import copy
import json
from pathlib import Path

from harness import compile_program, ompstack, products, wait_for_report

SCENES = "render/scenes.c"
STORED = Path(__file__).with_name("format-1.json")


def play(start, scene, size, env=None, **options):
    """Starts a scene, and waits until nothing in it moves."""
    env = {"OMP_WAIT_POLICY": "passive", "OMP_STACKSIZE": "256K", **(env or {})}
    target = start(compile_program(SCENES), scene, size, env=env, **options)
    target.wait_until_asleep()
    return target


def play_deadlock(start, size=3, env=None):
    target = play(start, "mismatch", size, env)
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    return target


def place(marker, source=SCENES):
    """FILE:LINE of the one line that holds `marker`."""
    lines = (products.PROGRAMS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if marker in line]
    return f"{Path(source).name}:{number}"


def stored(program, /, **changes):
    """A process of the stored report, by its program's name."""
    processes = json.loads(STORED.read_text())["processes"]
    (process,) = [each for each in processes if Path(each["program"]).name == program]
    return {**copy.deepcopy(process), **changes}


def as_report(*processes):
    return json.dumps({"format": 1, "processes": processes})


def draw(*processes, options=(), status=0):
    """What `ompstack merge` makes of these processes."""
    return ompstack("merge", *options, "-", input=as_report(*processes), status=status).stdout


def holds(new, old):
    """Whether `new` is `old` with, at most, more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old
