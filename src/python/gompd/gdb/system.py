"""What the operating system knows of the process, as far as GDB can reach it."""

from __future__ import annotations

import os
import re
import signal
from typing import NamedTuple

import gdb

from .modules import output_of
from .stacks import proc_path, read_proc
from .target import InferiorTarget

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
_FATAL = (*_FAULTS, signal.SIGABRT, signal.SIGSYS, signal.SIGQUIT, signal.SIGXCPU, signal.SIGXFSZ)
_SI_KERNEL = 0x80  # a fault with no address, such as a general protection fault

_MAPPING = re.compile(r"^\s*0x(\w+)\s+0x(\w+)\s+\w+\s+\w+\s+([r-][w-][x-])[ps]", re.MULTILINE)
_SEGMENT = re.compile(r"0x(\w+)->0x(\w+) at \w+: load\d+\w* (.*)")


class Crash(NamedTuple):
    signal: int
    lwp: int
    address: int | None


class Mapping(NamedTuple):
    start: int
    end: int
    accessible: bool


def find_crash(target: InferiorTarget) -> Crash | None:
    """The fatal signal at which a thread has stopped, or that made the core."""
    for lwp in target.stacks.threads:
        target.stacks.select(lwp)
        try:
            info = gdb.convenience_variable("_siginfo")
            number = int(info["si_signo"])
            if number in _FATAL:
                known = number in _FAULTS and 0 < int(info["si_code"]) < _SI_KERNEL
                address = int(info["_sifields"]["_sigfault"]["si_addr"]) if known else None
                return Crash(number, lwp, address)
        except (gdb.error, TypeError):
            continue  # it has had no signal
    return None


def caught_signals(inferior: gdb.Inferior) -> int | None:
    match = re.search(r"^SigCgt:\s*(\w+)", read_proc(inferior, "status"), re.MULTILINE)
    return int(match[1], 16) if match else None


def stack_limit(inferior: gdb.Inferior) -> int | None:
    match = re.search(r"^Max stack size\s+(\d+)", read_proc(inferior, "limits"), re.MULTILINE)
    return int(match[1]) if match else None


def cpus_of(thread: gdb.InferiorThread) -> set[int]:
    try:
        return os.sched_getaffinity(thread.ptid[1]) if proc_path(thread.inferior, "") else set()
    except OSError:
        return set()


def mappings(target: InferiorTarget) -> list[Mapping]:
    if target.is_core:
        # GDB does not show whether a segment was readable, but one that was is saved or a file's.
        return [Mapping(int(start, 16), int(end, 16),
                        "HAS_CONTENTS" in flags or "READONLY" not in flags
                        or target.modules.at(int(start, 16)) is not None)
                for start, end, flags in _SEGMENT.findall(output_of("maint info sections"))]
    try:
        listing = output_of("info proc mappings")
    except gdb.error:
        return []
    return [Mapping(int(start, 16), int(end, 16), access != "---")
            for start, end, access in _MAPPING.findall(listing)]
