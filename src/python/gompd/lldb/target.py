"""An LLDB process as a gompd.Target."""

from __future__ import annotations

import functools
import os
import re
from typing import Any, Iterable, Iterator

import lldb

from .. import procfs
from ..errors import Error, Incompatible, ReadError, Unavailable
from ..machines import machine_named
from ..target import (NO_SYSCALL, Frame, LoadedFile, Location, MemoryRange, ProcessInfo,
                      Registers, Signal, Symbol, Target)
from .heap_locks import lock_paths
from .variables import variable_at

PAGE_SIZE = 4096
_DEFINITIONS = (lldb.eSymbolTypeCode, lldb.eSymbolTypeData, lldb.eSymbolTypeResolver)
_SIGNAL_RETURNS = ("__restore_rt", "__kernel_rt_sigreturn", "__kernel_sigreturn")


def _text(text: str | None) -> str:
    """LLDB decodes as UTF-8 whatever the locale, and the binding goes by os.fsdecode."""
    return os.fsdecode((text or "").encode("utf-8", "surrogateescape"))


def _symbol_name(symbol: lldb.SBSymbol) -> str:
    return _text(symbol.GetMangledName() or symbol.GetName())


def machine_groups(thread: lldb.SBThread) -> Iterator[list[lldb.SBFrame]]:
    """Each real function's frame, after those that are inlined into it.  Only the first of a group
    has the machine's pc: LLDB gives the others that at which the inlined code starts."""
    group = []
    for frame in thread:
        group.append(frame)
        if not frame.IsInlined():
            yield group
            group = []


class ProcessTarget(Target):
    """Good for one stop."""

    def __init__(self, target: lldb.SBTarget) -> None:
        self._target, self._process = target, target.GetProcess()
        if not self._process.is_alive or not self._process.GetNumThreads():
            raise Unavailable('There is no process: use "run", "attach" or "target create --core" '
                              "first.")
        if not self._process.is_stopped:
            raise Unavailable('The program is running: stop it with "process interrupt".')
        self.pointer_size = target.GetAddressByteSize()
        self.byte_order = "big" if target.GetByteOrder() == lldb.eByteOrderBig else "little"
        self._machine = machine_named(target.GetTriple())
        self.architecture = self._machine.name
        self._is_core = "core" in self._process.GetPluginName()
        self._local_pid = self._find_local_pid()
        self.threads = {procfs.inner_id(self._local_pid, thread.GetThreadID()): thread
                        for thread in self._process}
        self.stack = functools.lru_cache(maxsize=None)(self._machine_frames)
        self._modules = {file: module for module in target.module_iter()
                         for file in self._loaded(module)}
        self._symbols: dict[int, Symbol | None] = {}

    def _find_local_pid(self) -> int | None:
        """LLDB reaches even a local process through a server, so /proc must show it as traced."""
        pid = self._process.GetProcessID()
        here = (not self._is_core and self._target.GetPlatform().GetName() == "host"
                and procfs.number(pid, "status", r"^TracerPid:\s*(\d+)"))
        return int(pid) if here else None

    def _loaded(self, module: lldb.SBModule) -> Iterator[LoadedFile]:
        spans = [(start, start + section.GetByteSize()) for section in module.section_iter()
                 for start in [section.GetLoadAddress(self._target)]
                 if start != lldb.LLDB_INVALID_ADDRESS and section.GetName().startswith("PT_LOAD")]
        path, modified = _text(module.GetFileSpec().fullpath), 0
        if not spans:
            return
        if os.path.isfile(path) and self._has_build_id(module):
            modified = os.stat(path).st_mtime_ns
        yield LoadedFile(path, min(spans)[0] // PAGE_SIZE * PAGE_SIZE, max(spans)[1], modified)

    def _has_build_id(self, module: lldb.SBModule) -> bool:
        """Whether memory has that of LLDB's file.  Refuses a libgomp or C library that differs."""
        note = module.FindSection(".note.gnu.build-id")
        expected = bytes.fromhex((module.GetUUIDString() or "").replace("-", ""))
        try:
            if not note or expected in self.read_memory(note.GetLoadAddress(self._target),
                                                        note.GetByteSize()):
                return bool(note)
        except ReadError:
            return False
        name = module.GetFileSpec().GetFilename()
        if re.match(r"lib(gomp|c|pthread)[.-]", name):
            raise Incompatible(f"LLDB's copy of {name} is not the one that the process loaded.  "
                               'Show it the right one with "platform select --sysroot".')
        return False

    def read_memory(self, address: int, size: int) -> bytes:
        data = self._process.ReadMemory(address, size, lldb.SBError()) if size else b""
        if data is None and self._is_core:  # it leaves out what loaded files have
            data = self._target.ReadMemory(self._target.ResolveLoadAddress(address), size,
                                           lldb.SBError())
        if (data is None or len(data) != size) and self._is_core:
            data = self._read_segment(address, size)
        if data is None or len(data) != size:
            raise ReadError()
        return bytes(data)

    def _read_segment(self, address: int, size: int) -> Any:
        """LLDB's own reads of a file stop at the padding between two sections."""
        for segment in self._target.ResolveLoadAddress(address).GetModule().section_iter():
            offset = address - segment.GetLoadAddress(self._target)
            if (segment.GetName().startswith("PT_LOAD")
                    and not segment.GetPermissions() & lldb.ePermissionsWritable
                    and 0 <= offset <= segment.GetFileByteSize() - size):
                return segment.GetSectionData(offset, size).ReadRawData(lldb.SBError(), 0, size)
        return None

    def lookup_symbol(self, name: str, module: str | None) -> int | None:
        named = [each for file, each in self._modules.items()
                 if module in (file.path, os.path.basename(file.path))]
        for each in named or self._modules.values():
            symbols = [context.GetSymbol() for context in each.FindSymbols(name)]
            for symbol in sorted(symbols, key=lambda symbol: not symbol.IsExternal()):
                address = symbol.GetStartAddress().GetLoadAddress(self._target)
                if symbol.GetType() in _DEFINITIONS and address != lldb.LLDB_INVALID_ADDRESS:
                    return int(address)
        return None

    def symbol_at(self, address: int) -> Symbol | None:
        if address not in self._symbols:
            self._symbols[address] = self._symbol_at(address)
        return self._symbols[address]

    def _symbol_at(self, address: int) -> Symbol | None:
        file = max((file for file in self._modules if file.start <= address < file.end),
                   key=lambda file: file.start, default=None)
        if file is None:
            return None
        # Not ResolveLoadAddress, which misses what follows a module's thread-local data.
        module = self._modules[file]
        header = module.GetObjectFileHeaderAddress()
        bias = header.GetLoadAddress(self._target) - header.GetFileAddress()
        symbol = module.ResolveFileAddress(max(0, address - bias)).GetSymbol()
        if not symbol or symbol.IsSynthetic():  # LLDB invents names for a stripped file's code
            return Symbol(file.start, file.end)
        return Symbol(file.start, file.end, symbol.GetStartAddress().GetLoadAddress(self._target),
                      _symbol_name(symbol))

    def _register(self, frame: lldb.SBFrame, name: str | None) -> int | None:
        # LLDB calls x86-64's flags rflags, and "flags" is its other name for them.
        error, value = lldb.SBError(), frame.FindRegister("flags" if name == "eflags" else name)
        number = value.GetValueAsUnsigned(error)
        return int(number) if value and error.Success() else None

    def registers(self, lwp: int) -> Registers | None:
        frame = self.threads[lwp].GetFrameAtIndex(0) if lwp in self.threads else None
        if not frame:
            return None
        values = {number: self._register(frame, name)
                  for number, name in self._machine.registers.items()}
        known = {number: value for number, value in values.items() if value is not None}
        # LLDB does not show the kernel's record of the call, which the library infers for a core.
        call = procfs.number(self._local_pid, f"task/{self.threads[lwp].GetThreadID()}/syscall",
                             r"^(-?\d+)")
        return Registers(frame.GetPC(), known, NO_SYSCALL if call == -1 else call)

    def _machine_frames(self, lwp: int) -> list[tuple[int, lldb.SBFrame]]:
        """Each with the level of the innermost frame that it stands for."""
        if lwp not in self.threads:
            raise Error(f"LLDB knows no thread with LWP {lwp}")
        frames, first = [], 0
        for group in machine_groups(self.threads[lwp]):
            if not group[-1].IsArtificial():
                frames.append((first, group[0]))
                first = group[-1].GetFrameID() + 1
        return frames

    def frame(self, lwp: int, index: int) -> Frame | None:
        stack = self.stack(lwp)
        if index >= len(stack):
            return None
        frame = stack[index][1]
        interrupted = index > 0 and stack[index - 1][1].GetSymbol().GetName() in _SIGNAL_RETURNS
        return Frame(frame.GetPC(), frame.GetSP(), interrupted)

    def frame_register(self, lwp: int, index: int, number: int) -> int | None:
        stack, name = self.stack(lwp), self._machine.registers.get(number)
        return self._register(stack[index][1], name) if name and index < len(stack) else None

    def process_info(self) -> ProcessInfo:
        return ProcessInfo(procfs.inner_id(self._local_pid, self._process.GetProcessID()),
                           _text(self._target.GetExecutable().fullpath), self._is_core,
                           self._local_pid)

    def lwps(self) -> Iterable[int]:
        return self.threads

    def native_thread(self, lwp: int) -> tuple[str | None, int]:
        thread = self.threads[lwp]
        return _text(thread.GetName()) or None, thread.GetThreadID()

    def loaded_files(self) -> Iterable[LoadedFile]:
        return self._modules

    def memory_ranges(self) -> Iterator[MemoryRange]:
        regions, region = self._process.GetMemoryRegions(), lldb.SBMemoryRegionInfo()
        for index in range(regions.GetSize()):
            regions.GetMemoryRegionAtIndex(index, region)
            yield MemoryRange(region.GetRegionBase(), region.GetRegionEnd(), region.IsReadable(),
                              False)

    def signals(self) -> Iterator[Signal]:
        for lwp, thread in self.threads.items():
            if thread.GetStopReason() == lldb.eStopReasonSignal:
                fault = re.search(r"fault address[:=] ?(0x\w+)", thread.GetStopDescription(256))
                yield Signal(thread.GetStopReasonDataAtIndex(0), lwp,
                             int(fault[1], 16) if fault else None)

    def _own_rows(self, function: lldb.SBFunction) -> Iterator[lldb.SBLineEntry]:
        """Without those of inlined code.  Of the several lines at an optimized body's entry LLDB
        keeps only the last, but the directive's is often among these too, as the lowest."""
        address = function.GetStartAddress()
        while address.GetFunction() == function and address.GetLineEntry().IsValid():
            row = address.GetLineEntry()
            if row.GetLine() and not address.GetBlock().GetContainingInlinedBlock():
                yield row
            address = row.GetEndAddress()

    def locations(self, pc: int) -> list[Location]:
        address = self._target.ResolveLoadAddress(pc)
        function, entry = address.GetFunction(), address.GetLineEntry()
        if not entry.IsValid():
            return []
        if function.GetStartAddress() == address:
            entry = min(self._own_rows(function), key=lambda row: row.GetLine(), default=entry)
        file, line, found = entry.GetFileSpec(), entry.GetLine(), []
        block = address.GetBlock().GetContainingInlinedBlock()
        while block:
            found.append(Location(_text(block.GetInlinedName()), _text(file.fullpath), line))
            file, line = block.GetInlinedCallSiteFile(), block.GetInlinedCallSiteLine()
            block = block.GetParent().GetContainingInlinedBlock()
        return [*found, Location(_symbol_name(function) or None, _text(file.fullpath), line)]

    def variable_at(self, address: int) -> str | None:
        return _text(variable_at(self._target, self.symbol_at(address), address)) or None

    def lock_paths(self, addresses: Iterable[int]) -> dict[int, str]:
        return lock_paths(self, self._process, addresses)
