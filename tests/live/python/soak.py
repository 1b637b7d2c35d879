"""Looks at a call-heavy loop many times, and stops at the first wrong frame.

Usage: PYTHONPATH=tests python3 tests/live/python/soak.py [--step] LOOKS PYTHON...

With --step the loop is single-stepped, and looked at right after each instruction that changes its
thread state.  Those are the moments at which a frame is half linked.
"""

import argparse
import ctypes
import os
import signal
import struct
from contextlib import ExitStack

from python_scenes import look_at_busy_loop

from harness import Target, wait_until
from harness.commands import stat_fields

PTRACE_SINGLESTEP, PTRACE_DETACH, PTRACE_SEIZE = 9, 17, 0x4206
STATE_WORDS = 32
CALL_RECORD_SIZE = 24
LOWEST_STACK = 0x7ff0 << 32
libc = ctypes.CDLL(None, use_errno=True)


def ptrace(request: int, pid: int, data: int = 0) -> None:
    if libc.ptrace(request, pid, None, ctypes.c_long(data)) != 0:
        raise OSError(ctypes.get_errno(), "ptrace")


def read_state(memory: int, address: int) -> list[bytes]:
    """The thread state, and the records on the C stack to which it points."""
    state = os.pread(memory, 8 * STATE_WORDS, address)
    return [state, *(os.pread(memory, CALL_RECORD_SIZE, word)
                     for word in struct.unpack(f"{STATE_WORDS}Q", state)
                     if LOWEST_STACK <= word < 1 << 47)]


def step_to_next_change(target: Target) -> None:
    """Leaves the target stopped by a signal, and not traced."""
    address = int(target.wait_for_output(r"^STATE (\d+)\n")[1])
    os.kill(target.pid, signal.SIGSTOP)
    wait_until(lambda: stat_fields(target.pid)[0] == "T", "the loop to stop")
    ptrace(PTRACE_SEIZE, target.pid)
    os.waitpid(target.pid, 0)
    with open(f"/proc/{target.pid}/mem", "rb") as memory:
        before = read_state(memory.fileno(), address)
        while read_state(memory.fileno(), address) == before:
            ptrace(PTRACE_SINGLESTEP, target.pid)
            os.waitpid(target.pid, 0)
    ptrace(PTRACE_DETACH, target.pid, signal.SIGSTOP)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--step", action="store_true")
    parser.add_argument("looks", type=int)
    parser.add_argument("pythons", nargs="+")
    arguments = parser.parse_args()
    for python in arguments.pythons:
        with ExitStack() as targets:
            stacks = look_at_busy_loop(
                lambda *args, **options: targets.enter_context(Target(*args, **options)),
                python, arguments.looks, step_to_next_change if arguments.step else None)
        print(f"{python}: {len(stacks)} looks, none wrong, {stacks.count([])} withheld, "
              f"{len(set(map(tuple, stacks)))} different stacks", flush=True)


if __name__ == "__main__":
    main()
