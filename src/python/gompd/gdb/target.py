"""A GDB inferior as a gompd.Target."""

from __future__ import annotations

import contextlib
from typing import ContextManager, Iterator

import gdb

from .. import guard
from ..errors import StaleHandle, Unavailable, WriteError
from ..target import Frame, Registers, Symbol, Target
from .machine import pointer_size
from .modules import Modules, find_member, output_of, read_memory
from .stacks import Stacks

_ALREADY_SERVED = contextlib.nullcontext()


class InferiorTarget(Target):
    """One run of one program.  Registers and frames are kept only while it is being served."""

    def __init__(self) -> None:
        self.inferior = gdb.selected_inferior()
        self._pid = self.inferior.pid
        self._objfiles = gdb.objfiles()
        self.modules = Modules()
        self.pointer_size = pointer_size(self.inferior.architecture())
        self.byte_order = "big" if "big endian" in output_of("show endian") else "little"
        self._stacks: Stacks | None = None

    def is_valid(self) -> bool:
        """False once the process has ended, or has been restarted or replaced by exec."""
        return bool(self.inferior.is_valid() and self.inferior.pid == self._pid
                    and all(objfile.is_valid() for objfile in self._objfiles[:1]))

    @property
    def is_core(self) -> bool:
        return bool(self.inferior.connection.type == "core")

    @property
    def stacks(self) -> Stacks:
        assert self._stacks is not None, "the target is not being served"
        return self._stacks

    def serving(self) -> ContextManager[object]:
        return self.stopped() if self._stacks is None else _ALREADY_SERVED

    @contextlib.contextmanager
    def stopped(self, running_ok: bool = False) -> Iterator[None]:
        """A stretch in which the program does not run, after which the selection is as before."""
        if not self.is_valid():
            raise StaleHandle("the process has ended or has been restarted")
        stacks = Stacks(self.inferior)
        if not running_ok and any(thread.is_running() for thread in stacks.threads.values()):
            raise Unavailable('The program is running: stop all its threads with "interrupt -a".')
        with guard.interrupts_held(), contextlib.ExitStack() as undo:
            undo.callback(setattr, self, "_stacks", self._stacks)
            undo.callback(stacks.restore)
            self._stacks = stacks
            if gdb.selected_inferior() != self.inferior:
                stacks.select(next(iter(stacks.threads)))
            if gdb.parameter("backtrace limit"):
                undo.enter_context(gdb.with_parameter("backtrace limit", "unlimited"))
            if gdb.objfiles() != self._objfiles:
                self._objfiles, self.modules = gdb.objfiles(), Modules()
            yield

    def read_memory(self, address: int, size: int) -> bytes:
        return read_memory(address, size)

    def write_memory(self, address: int, data: bytes) -> None:
        try:
            self.inferior.write_memory(address, data)
        except gdb.error as error:
            raise WriteError(str(error)) from None

    def lookup_symbol(self, name: str, module: str | None) -> int | None:
        return self.modules.lookup(name, module)

    def registers(self, lwp: int) -> Registers | None:
        return self.stacks.registers(lwp)

    def frame(self, lwp: int, index: int) -> Frame | None:
        return self.stacks.frame(lwp, index)

    def frame_register(self, lwp: int, index: int, number: int) -> int | None:
        return self.stacks.frame_register(lwp, index, number)

    def symbol_at(self, address: int) -> Symbol | None:
        return self.modules.symbol_at(address)

    def _type(self, module_address: int, name: str) -> gdb.Type | None:
        module = self.modules.at(module_address)
        return None if module is None else module.find_type(name)

    def type_size(self, module_address: int, name: str) -> int | None:
        found = self._type(module_address, name)
        return None if found is None else int(found.sizeof)

    def member(self, module_address: int, name: str, member: str) -> tuple[int, int] | None:
        found = self._type(module_address, name)
        return None if found is None else find_member(found, member)
