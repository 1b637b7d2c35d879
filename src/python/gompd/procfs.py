"""What /proc says of a process on this machine.  A pid of None is one that is not here."""

from __future__ import annotations

import os
import re

from .target import MemoryRange

_MAPPING = re.compile(r"^(\w+)-(\w+) (...)(.) \S+ \S+ \S+ *(.*)", re.MULTILINE)


def _read(pid: int | None, name: str) -> str:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def number(pid: int | None, name: str, pattern: str, base: int = 10) -> int | None:
    match = re.search(pattern, _read(pid, name), re.MULTILINE)
    return int(match[1], base) if match else None


def inner_id(pid: int | None, lwp: int) -> int:
    """The id by which a process in another PID namespace knows its thread."""
    return number(pid, f"task/{lwp}/status", r"^NSpid:.*\s(\d+)$") or lwp


def caught_signals(pid: int | None) -> int | None:
    return number(pid, "status", r"^SigCgt:\s*(\w+)", 16)


def blocked_signals(pid: int | None, lwp: int) -> int | None:
    return number(pid, f"task/{lwp}/status", r"^SigBlk:\s*(\w+)", 16)


def stack_limit(pid: int | None) -> int | None:
    return number(pid, "limits", r"^Max stack size\s+(\d+)")


def mappings(pid: int | None) -> dict[MemoryRange, str]:
    """Each with its path."""
    return {MemoryRange(int(start, 16), int(end, 16), access != "---", sharing == "p"): path
            for start, end, access, sharing, path in _MAPPING.findall(_read(pid, "maps"))}


def modified_ns(pid: int | None, path: str) -> int:
    """Of a mapped file, or 0.  If it has been replaced, `path` ends in "(deleted)", and only a
    program can still be reached."""
    try:
        is_program = os.readlink(f"/proc/{pid}/exe") == path
        return os.stat(f"/proc/{pid}/{'exe' if is_program else 'root/' + path}").st_mtime_ns
    except OSError:
        return 0
