"""What debuggers call each architecture's registers."""

from __future__ import annotations

from typing import NamedTuple


class Machine(NamedTuple):
    name: str  # libompd's
    registers: dict[int, str]  # by DWARF number
    sp: int = -1  # the stack pointer's number
    arguments: tuple[str, ...] = ()  # those that pass the first integer arguments
    syscall: str | None = None


def _series(prefix: str, first: int, last: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in range(first, last + 1))


def _numbered(*names: str) -> dict[int, str]:
    return dict(enumerate(names))


I386 = Machine("i686",
               _numbered("eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip", "eflags"),
               4, syscall="orig_eax")

# By the start of GDB's or LLDB's name for the architecture; the first that matches.
_MACHINES = {
    ("i386:x86-64", "x86_64"): Machine(
        "x86_64",
        {**_numbered("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", *_series("r", 8, 15),
                     "rip"), 49: "eflags"},
        7, ("rdi", "rsi", "rdx", "rcx", "r8", "r9"), "orig_rax"),
    ("i386", "i686"): I386,
    ("aarch64",): Machine("aarch64", _numbered(*_series("x", 0, 30), "sp"), 31, _series("x", 0, 7)),
    ("powerpc",): Machine("ppc64le", _numbered(*_series("r", 0, 31)), 1, _series("r", 3, 10)),
    ("s390",): Machine("s390x", _numbered(*_series("r", 0, 15)), 15, _series("r", 2, 6)),
    ("riscv",): Machine("riscv64", _numbered(*_series("x", 0, 31)), 2, _series("a", 0, 7)),
}


def machine_named(name: str) -> Machine:
    return next((machine for prefixes, machine in _MACHINES.items() if name.startswith(prefixes)),
                Machine("", {}))
