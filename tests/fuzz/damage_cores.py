"""Cuts and scribbles on real cores, and checks that ompstack reports or refuses each.

Usage: PYTHONPATH=tests python3 tests/fuzz/damage_cores.py [COUNT [SEED]]
"""

import json
import random
import struct
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness import Target, compile_program, products
from harness.usage import Usage, measure

SECONDS_LIMIT = 5
MEGABYTES_LIMIT = 1024
PT_LOAD, PT_NOTE, PF_W = 1, 4, 2
SMALL = {"OMP_STACKSIZE": "64K", "OMP_WAIT_POLICY": "passive", "MALLOC_ARENA_MAX": 1}


class Outcome(NamedTuple):
    case: str
    status: int
    answered: bool
    usage: Usage

    def is_wrong(self) -> bool:
        return self.status not in (0, 1, 2) or not self.answered


class Core:
    """A sound core, and the places in it where damage tells."""

    def __init__(self, path: Path) -> None:
        self.contents = path.read_bytes()
        (table,) = struct.unpack_from("<Q", self.contents, 32)
        (count,) = struct.unpack_from("<H", self.contents, 56)
        self.places = {"headers": list(range(0, table + 56 * count, 8)), "notes": [], "data": []}
        spans = []
        for index in range(count):
            kind, flags, offset, address, _, size = struct.unpack_from(
                "<IIQQQQ", self.contents, table + 56 * index)
            used = [at for at in range(offset, offset + size - 7, 8) if self.word(at)]
            if kind == PT_NOTE:
                self.places["notes"] += used
            elif kind == PT_LOAD and flags & PF_W:
                self.places["data"] += used
                spans.append(range(address, address + size))
        self.places["pointers"] = [at for at in self.places["data"]
                                   if any(self.word(at) in span for span in spans)]

    def word(self, at: int) -> int:
        return int.from_bytes(self.contents[at:at + 8], "little")

    def damaged(self, chance: random.Random) -> tuple[str, bytes]:
        kind = chance.choice(["cut", "block", *self.places])
        if kind == "cut":
            return kind, self.contents[:int(len(self.contents) * chance.random() ** 2)]
        contents = bytearray(self.contents)
        if kind == "block":
            at, size = chance.choice(self.places["data"]), 2 ** chance.randrange(4, 16)
            contents[at:at + size] = chance.choice([bytes(size), chance.randbytes(size)])
            return kind, bytes(contents)
        most = 11 if kind in ("data", "pointers") else 6
        for at in chance.choices(self.places[kind], k=2 ** chance.randrange(most)):
            # Another pointer of the program's makes cycles, and objects of the wrong type.
            value = chance.choice([0, 2**64 - 1, 2**32 - 1, chance.getrandbits(64),
                                   self.word(at) ^ 1 << chance.randrange(64),
                                   *[self.word(chance.choice(self.places["pointers"]))] * 3])
            contents[at:at + 8] = value.to_bytes(8, "little")
        return kind, bytes(contents)


def try_core(case: str, path: Path) -> Outcome:
    usage = measure(products.OMPSTACK, "--json" if case[-1] in "02468" else "--full", path)
    answered = bool(usage.stderr.startswith("ompstack: ") if usage.status == 2 else usage.stdout)
    if usage.stdout.startswith("{"):
        answered = json.loads(usage.stdout)["processes"][0]["complete"] == (usage.status == 0)
    return Outcome(case, usage.status, answered, usage._replace(stdout=""))


def try_damage(count: int, seed: int) -> list[Outcome]:
    chance = random.Random(seed)
    with Target(compile_program("ompstack/levels.c"), env=SMALL) as levels, \
            Target(compile_program("ompstack/crowd.c"), 4, 5, 50, 0, env=SMALL) as crowd:
        levels.wait_until_asleep()
        crowd.wait_until_asleep()
        cores = [Core(levels.gcore()), Core(levels.kernel_core()), Core(crowd.kernel_core())]
        path = levels.directory / "damaged"
        outcomes = []
        for number in range(count):
            kind, contents = chance.choice(cores).damaged(chance)
            path.write_bytes(contents)
            outcomes.append(try_core(f"{kind}-{number}", path))
            if outcomes[-1].is_wrong():
                (products.BUILD / f"damaged-core-{outcomes[-1].case}").write_bytes(contents)
        return outcomes


def main() -> int:
    count, seed = [int(word) for word in sys.argv[1:]] + [1000, 0][len(sys.argv) - 1:]
    outcomes = try_damage(count, seed)
    statuses = Counter(outcome.status for outcome in outcomes)
    print(f"{count} cores: {statuses[0]} complete, {statuses[1]} partial, {statuses[2]} refused")
    print(f"at most {max(outcome.usage.seconds for outcome in outcomes):.2f} s and "
          f"{max(outcome.usage.megabytes for outcome in outcomes):.0f} MB")
    failures = [outcome for outcome in outcomes
                if outcome.is_wrong() or outcome.usage.seconds > SECONDS_LIMIT
                or outcome.usage.megabytes > MEGABYTES_LIMIT]
    for outcome in failures:
        print("FAILED", outcome)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
