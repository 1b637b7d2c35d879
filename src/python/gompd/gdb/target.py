"""A GDB inferior as a gompd.Target."""

from __future__ import annotations

import contextlib
import re
import signal
from typing import ContextManager, Iterable, Iterator

import gdb

from .. import guard
from ..errors import StaleHandle, Unavailable, WriteError
from ..machines import machine_named
from ..target import (Frame, Guard, LoadedFile, Location, MemoryRange, ProcessInfo, Registers,
                      Signal, Symbol, Target)
from .heap_locks import guard_of, lock_paths
from .modules import Modules, find_member, read_memory
from .registers import pointer_size
from .source import locations
from .stacks import Stacks, local_pid
from .strings import decoded, output_of, path_of
from .variables import variable_at

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
_SI_KERNEL = 0x80  # a fault with no address, such as a general protection fault
_MAPPING = re.compile(r"^\s*0x(\w+)\s+0x(\w+)\s+\w+\s+\w+\s+([r-][w-][x-][ps])?", re.MULTILINE)
_SEGMENT = re.compile(r"0x(\w+)->0x(\w+) at \w+: load\d+\w* (.*)")


class InferiorTarget(Target):
    """One run of one program.  Registers and frames are kept only while it is being served."""

    def __init__(self) -> None:
        self.inferior = gdb.selected_inferior()
        self._pid = self.inferior.pid
        self._objfiles = gdb.objfiles()
        self.modules = Modules()
        self.pointer_size = pointer_size(self.inferior.architecture())
        self.architecture = machine_named(self.inferior.architecture().name()).name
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
        return self.stopped() if self._stacks is None else contextlib.nullcontext()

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
            self.update_modules()
            yield

    def update_modules(self) -> None:
        """Its inferior must be selected."""
        if gdb.objfiles() != self._objfiles:
            self._objfiles, self.modules = gdb.objfiles(), Modules()

    def read_memory(self, address: int, size: int) -> bytes:
        module = self.modules.at(address)
        is_code = module is not None and address + size <= module.read_only_end
        return self.modules.read_code(address, size) if is_code else read_memory(address, size)

    def write_memory(self, address: int, data: bytes) -> None:
        try:
            self.inferior.write_memory(address, data)
        except gdb.error as error:
            raise WriteError(str(error)) from None

    def lookup_symbol(self, name: str, module: str | None) -> int | None:
        return self.modules.lookup(name, module or "")

    def registers(self, lwp: int) -> Registers | None:
        return self.stacks.registers(lwp)

    def frame(self, lwp: int, index: int) -> Frame | None:
        return self.stacks.frame(lwp, index)

    def frame_register(self, lwp: int, index: int, number: int) -> int | None:
        return self.stacks.frame_register(lwp, index, number)

    def symbol_at(self, address: int) -> Symbol | None:
        return self.modules.symbol_at(address)

    def type_size(self, module_address: int, name: str) -> int | None:
        found = self.modules.type_in(module_address, name)
        return None if found is None else int(found.sizeof)

    def member(self, module_address: int, name: str, member: str) -> tuple[int, int] | None:
        found = self.modules.type_in(module_address, name)
        return None if found is None else find_member(found, member)

    def process_info(self) -> ProcessInfo:
        return ProcessInfo(self.stacks.pid, path_of(self.inferior.progspace), self.is_core,
                           local_pid(self.inferior))

    def lwps(self) -> Iterable[int]:
        return self.stacks.threads

    def native_thread(self, lwp: int) -> tuple[str | None, int]:
        thread = self.stacks.threads[lwp]
        return decoded(lambda: thread.name), thread.ptid[1]

    def loaded_files(self) -> Iterable[LoadedFile]:
        local = local_pid(self.inferior)  # /proc then knows better
        return (LoadedFile(each.path, each.start, each.end, 0 if local else each.modified_ns)
                for each in self.modules.all)

    def memory_ranges(self) -> Iterable[MemoryRange]:
        try:
            mappings = _MAPPING.findall(output_of("info proc mappings"))
        except gdb.error:
            mappings = []
        if not self.is_core:
            return [MemoryRange(int(start, 16), int(end, 16), mode[:3] != "---", "p" in mode)
                    for start, end, mode in mappings]
        # A core lists the mappings of files, and all memory that can be shared is among them.
        files = [range(int(start, 16), int(end, 16)) for start, end, _ in mappings]
        segments = ((int(start, 16), int(end, 16), flags)
                    for start, end, flags in _SEGMENT.findall(output_of("maint info sections")))
        # GDB does not show whether a segment was readable, but one that was is saved or a file's.
        return [MemoryRange(start, end, "HAS_CONTENTS" in flags or "READONLY" not in flags
                            or self.modules.at(start) is not None,
                            bool(files) and not any(start in file for file in files))
                for start, end, flags in segments]

    def signals(self) -> Iterator[Signal]:
        for lwp in self.stacks.threads:
            self.stacks.select(lwp)
            with contextlib.suppress(gdb.error, TypeError):  # it has had no signal
                info = gdb.convenience_variable("_siginfo")
                number, address = int(info["si_signo"]), info["_sifields"]["_sigfault"]["si_addr"]
                known = number in _FAULTS and 0 < int(info["si_code"]) < _SI_KERNEL
                yield Signal(number, lwp, int(address) if known else None)

    def locations(self, pc: int) -> list[Location]:
        return locations(self.modules, pc)

    def variable_at(self, address: int) -> str | None:
        return variable_at(self.modules, self.stacks, address)

    def lock_paths(self, addresses: Iterable[int]) -> dict[int, str]:
        return lock_paths(self, self.stacks, addresses)

    def guard_of(self, lwp: int, lock: int) -> Guard | None:
        return guard_of(self.stacks, lwp, lock)
