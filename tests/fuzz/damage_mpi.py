"""Damages the MPI objects of a stopped rank, a few words at a time.  ompstack must still report.

Usage: PYTHONPATH=tests python3 tests/fuzz/damage_mpi.py ROUNDS SEED [MPI...]

An MPI is a name in harness/mpi.py, such as MPICH_4; the default is Debian's Open MPI.
"""

import os
import random
import re
import signal
import struct
import sys
from pathlib import Path

from harness import mpi, ompstack, run, wait_for_report

ROOTS = ("ompi_mpi_communicators", "mca_pml_base_recv_requests", "MPIR_Comm_builtin",
         "MPIR_Comm_mem", "MPIR_Request_mem")
OBJECT_WORDS = 72
MAX_OBJECTS = 60


def find_roots(pid):
    start, path = re.search(r"^(\w+)-.* (/\S+/libmpi\.so\S*)$",
                            Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE).groups()
    symbols = run("nm", path).stdout + run("nm", "-D", path).stdout
    return {int(start, 16) + int(value, 16)
            for value, name in re.findall(r"^(\w+) \w (\w+)$", symbols, re.MULTILINE)
            if name in ROOTS}


def find_words(memory, objects):
    """The words that are not 0 in these objects, and in those that they lead to."""
    words = {}
    for count, start in enumerate(objects):
        try:
            data = os.pread(memory, 8 * OBJECT_WORDS, start)
        except OSError:
            continue
        for i, (word,) in enumerate(struct.iter_unpack("Q", data[:len(data) // 8 * 8])):
            if word:
                words[start + 8 * i] = word
            if 1 << 40 < word < 1 << 47 and word % 8 == 0 and word not in objects:
                objects.append(word)
        if count == MAX_OBJECTS:
            break
    return words


def damage(name, rounds, chance):
    with getattr(mpi, name).play("assorted") as job:
        pid = job.ranks[0]
        facts = wait_for_report(pid, lambda process: process["mpi"]["receives"])["mpi"]
        for rank in job.ranks:
            os.kill(rank, signal.SIGSTOP)
        handles = [int(each["handle"], 16) for each in facts["receives"] + facts["communicators"]]
        memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)
        words = find_words(memory, [*find_roots(pid), *(each for each in handles if each >> 40)])
        withheld = 0
        for _ in range(rounds):
            places = chance.sample(sorted(words), 8)
            for place in places:
                value = chance.choice([0, 1, (1 << 31) - 1, (1 << 64) - 1, words[place] + 8, place,
                                       chance.choice(list(words.values())), chance.getrandbits(64)])
                os.pwrite(memory, struct.pack("Q", value % (1 << 64)), place)
            # The damage may reach the list of loaded files.
            text = ompstack("--full", "--force", pid, status=(0, 1)).stdout
            withheld += "Not known: pending sends, pending receives" in text
            for place in places:
                os.pwrite(memory, struct.pack("Q", words[place]), place)
        os.close(memory)
    print(f"{name}: {rounds} reports, {withheld} without receives")


for build in sys.argv[3:] or ["OPEN_MPI"]:
    damage(build, int(sys.argv[1]), random.Random(int(sys.argv[2])))
