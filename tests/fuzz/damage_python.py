"""Scribbles on CPython's structures in a core, and checks that ompstack still reports it.

Usage: PYTHONPATH=tests:tests/live/python python3 tests/fuzz/damage_python.py COUNT SEED PYTHON
"""

import mmap
import random
import shutil
import struct
import sys
from pathlib import Path
from typing import Optional

from fuzz.damage_cores import MEGABYTES_LIMIT, PF_W, PT_LOAD, SECONDS_LIMIT, Outcome, try_core
from harness import Target

WORD = 8
OBJECT_SIZE = 192
DEPTH = 3


class Memory:
    """The writable memory of a core."""

    def __init__(self, contents: mmap.mmap) -> None:
        self.contents = contents
        (table,) = struct.unpack_from("<Q", contents, 32)
        (count,) = struct.unpack_from("<H", contents, 56)
        headers = (struct.unpack_from("<IIQQQQ", contents, table + 56 * i) for i in range(count))
        self.segments = [(start, size, offset) for kind, flags, offset, start, _, size in headers
                         if kind == PT_LOAD and flags & PF_W]

    def locate(self, address: int) -> Optional[int]:
        return next((offset + address - start for start, size, offset in self.segments
                     if start <= address <= start + size - OBJECT_SIZE), None)

    def word(self, at: int) -> int:
        return int.from_bytes(self.contents[at:at + WORD], "little")

    def near(self, roots: list[int]) -> list[list[int]]:
        """The file offsets of the words of those objects, of all that they point to, and so on."""
        levels: list[list[int]] = []
        for _ in range(DEPTH):
            starts = filter(None, map(self.locate, sorted(set(roots))))
            levels.append([start + at for start in starts for at in range(0, OBJECT_SIZE, WORD)])
            roots = [word for word in map(self.word, levels[-1]) if word % WORD == 0]
        return levels


def try_damage(scene: Target, core: Path, count: int, seed: int) -> list[Outcome]:
    """`core` is of `scene`, which plays `frames`."""
    chance = random.Random(seed)
    roots = [int(word) for word in scene.wait_for_output(r"^ROOTS (.*)\n")[1].split()]
    path = Path(shutil.copy(core, scene.directory / "damaged"))
    outcomes = []
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as contents:
        memory = Memory(contents)
        levels = memory.near(roots)
        for number in range(count):
            places = chance.choices(chance.choice(levels), k=2 ** chance.randrange(8))
            sound = {at: memory.word(at) for at in places}
            for at in sound:
                value = chance.choice([0, 2**64 - 1, 2**31 - 1, chance.choice(roots),
                                       sound[at] ^ 1 << chance.randrange(64),
                                       memory.word(chance.choice(chance.choice(levels)))])
                struct.pack_into("<Q", contents, at, value)
            outcomes.append(try_core(f"python-{number}", path))
            for at, value in sound.items():
                struct.pack_into("<Q", contents, at, value)
    return outcomes


def main() -> int:
    from python_scenes import play, settle

    if len(sys.argv) != 4:
        sys.exit(__doc__)
    with play(Target, sys.argv[3], "frames") as scene:
        settle(scene)
        outcomes = try_damage(scene, scene.gcore(), int(sys.argv[1]), int(sys.argv[2]))
    failures = [outcome for outcome in outcomes
                if outcome.is_wrong() or outcome.usage.seconds > SECONDS_LIMIT
                or outcome.usage.megabytes > MEGABYTES_LIMIT]
    print(f"{len(outcomes)} cores, {len(failures)} failures", *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
