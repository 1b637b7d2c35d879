"""Reads registers and arguments."""

from __future__ import annotations

import gdb

from ..machines import I386, machine_named
from ..target import NO_SYSCALL, Registers
from .modules import read_memory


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
        machine, known = machine_named(architecture.name()), architecture.registers()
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
        if syscall is not None and syscall & 1 << 31:  # the kernel's -1, at either width
            syscall = NO_SYSCALL
        return Registers(frame.pc(), values, syscall)


def read_argument(frame: gdb.Frame, index: int) -> int | None:
    """An integer or pointer argument, at a function's first instruction."""
    machine = machine_named(frame.architecture().name())
    if machine is I386:
        address = int(frame.read_register("sp")) + 4 * (index + 1)
        return int.from_bytes(read_memory(address, 4), "little")
    if index >= len(machine.arguments):
        return None
    return _unsigned(frame, machine.arguments[index])
