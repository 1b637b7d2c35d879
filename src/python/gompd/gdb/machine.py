"""What GDB calls each architecture's registers."""

from __future__ import annotations

from typing import NamedTuple

import gdb

from ..target import NO_SYSCALL, Registers
from .modules import read_memory


class Machine(NamedTuple):
    registers: dict[int, str]  # by DWARF number
    sp: int = -1  # the stack pointer's number
    arguments: tuple[str, ...] = ()  # those that pass the first integer arguments
    syscall: str | None = None


def _series(prefix: str, first: int, last: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in range(first, last + 1))


def _numbered(*names: str) -> dict[int, str]:
    return dict(enumerate(names))


_I386 = Machine(_numbered("eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip", "eflags"),
                4, syscall="orig_eax")

# By the start of GDB's name for the architecture; the first that matches.
_MACHINES = {
    "i386:x86-64": Machine({**_numbered("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
                                        *_series("r", 8, 15), "rip"), 49: "eflags"},
                           7, ("rdi", "rsi", "rdx", "rcx", "r8", "r9"), "orig_rax"),
    "i386": _I386,
    "aarch64": Machine(_numbered(*_series("x", 0, 30), "sp"), 31, _series("x", 0, 7)),
    "powerpc": Machine(_numbered(*_series("r", 0, 31)), 1, _series("r", 3, 10)),
    "s390": Machine(_numbered(*_series("r", 0, 15)), 15, _series("r", 2, 6)),
    "riscv": Machine(_numbered(*_series("x", 0, 31)), 2, _series("a", 0, 7)),
}


def machine_of(architecture: gdb.Architecture) -> Machine:
    name = architecture.name()
    return next((machine for prefix, machine in _MACHINES.items() if name.startswith(prefix)),
                Machine({}))


def pointer_size(architecture: gdb.Architecture) -> int:
    return int(architecture.integer_type(8).pointer().sizeof)


def _unsigned(frame: gdb.Frame, register: str | gdb.RegisterDescriptor) -> int | None:
    try:
        value = frame.read_register(register)
        number = int(value)
    except (gdb.error, ValueError):
        return None
    return number if number >= 0 else number + (1 << 8 * value.type.sizeof)


class RegisterReader:
    """Finding a register by its name takes several times as long as reading it."""

    def __init__(self, architecture: gdb.Architecture) -> None:
        machine, known = machine_of(architecture), architecture.registers()
        self._registers = {number: known.find(name) or name
                           for number, name in machine.registers.items()}
        self._syscall = machine.syscall and (known.find(machine.syscall) or machine.syscall)
        self._mask = (1 << 8 * pointer_size(architecture)) - 1
        self._sp = self._registers.get(machine.sp, "sp")

    def stack_pointer(self, frame: gdb.Frame) -> int:
        return _unsigned(frame, self._sp) or 0

    def read_one(self, frame: gdb.Frame, number: int) -> int | None:
        return _unsigned(frame, self._registers[number]) if number in self._registers else None

    def read(self, frame: gdb.Frame) -> Registers:
        values = {}
        for number, register in self._registers.items():
            try:
                values[number] = int(frame.read_register(register)) & self._mask
            except (gdb.error, ValueError):
                pass
        syscall = _unsigned(frame, self._syscall) if self._syscall else None
        if syscall is not None and syscall & 1 << 31:
            syscall = NO_SYSCALL
        return Registers(frame.pc(), values, syscall)


def read_argument(frame: gdb.Frame, index: int) -> int | None:
    """An integer or pointer argument, at a function's first instruction."""
    machine = machine_of(frame.architecture())
    if machine is _I386:
        address = int(frame.read_register("sp")) + 4 * (index + 1)
        return int.from_bytes(read_memory(address, 4), "little")
    if index >= len(machine.arguments):
        return None
    return _unsigned(frame, machine.arguments[index])
