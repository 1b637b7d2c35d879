"""What the tests of the command `ompstack profile` share."""

import json

from harness import compile_program, products, wait_until
from harness.commands import switches

PROFILE = (products.OMPSTACK, "profile")
FAST = ("--rate", "500")
BRIEF = ("--duration", "0.15", *FAST)
TEAM = {"OMP_NUM_THREADS": 3, "OMP_WAIT_POLICY": "passive"}
# So many samples are enough for the time to be split.
STOPS = 30


def steady(*flags, **options):
    return compile_program("profile/steady.c", *flags, **options)


def profile_in(text):
    """Passes over the program's own lines."""
    return json.JSONDecoder().raw_decode(text[text.index("{"):])[0]["profile"]


def functions(profile):
    return {row["function"] for row in profile["regions"] if row["wall"] > 0}


def pids(profile):
    return sorted(process["pid"] for process in profile["processes"])


def as_ranks(count, *argv):
    """A script that starts ranks as a launcher would, and waits for them."""
    script = f'exec 3<&0; for r in $(seq 0 {count - 1}); do PMI_RANK=$r "$@" <&3 & done; wait'
    return ("sh", "-c", script, "sh", *argv)


def wait_for_ready(target, count):
    wait_until(lambda: target.output.count("READY") == count)
    return sorted(int(line.split()[1]) for line in target.output.splitlines() if "READY" in line)


def wait_for_samples(pid, count=10):
    """Of a scene whose main thread works, each sample makes one switch."""
    first = switches(pid)
    wait_until(lambda: switches(pid) >= first + count)
