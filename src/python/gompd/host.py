"""Turns a Target into the host of src/inspect, to get ompstack's report of it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import os
import signal
import time
from ctypes import byref, c_uint, c_void_p
from types import SimpleNamespace
from typing import Any, Sequence, TypeVar

from . import callbacks, elf, guard, inspect_abi, paths, procfs
from .callbacks import found
from .errors import Error, NoMemory, Unavailable, Unsupported
from .target import MemoryRange, Target

T = TypeVar("T")

FATAL_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT,
                 signal.SIGSYS, signal.SIGQUIT, signal.SIGXCPU, signal.SIGXFSZ)
MAX_PLAIN_NAME = 4096  # a demangled name can double with each level of templates


def _item(items: Sequence[T], index: int) -> T:
    if index >= len(items):
        raise Unavailable()
    return items[index]


def _lookup_symbol(context: int, name: bytes, module: bytes | None, out: Any) -> None:
    out[0] = found(callbacks.lookup_symbol(context, name, module))


class _Host:
    """The callbacks of inspect_host_t that the library's own tables lack."""

    def __init__(self, target: Target, brief: bool) -> None:
        self._target, self._process = target, target.process_info()
        self._pid = self._process.local_pid
        self._lwps, self._files = list(target.lwps()), list(target.loaded_files())
        self._local_mappings = procfs.mappings(self._pid)
        self._local_paths = {each.start: path for each, path in self._local_mappings.items()}
        self._locations = functools.lru_cache(maxsize=None)(target.locations)
        self._kept: list[object] = []  # what C has been given pointers to
        # Only a diagnosis needs signals and threads' details, and each costs a visit to a thread.
        signals = () if brief else target.signals()
        self._crash = next((each for each in signals if each.number in FATAL_SIGNALS), None)
        self.table = callbacks.fill(
            inspect_abi.inspect_host_t(callbacks.context_of(target)),
            get_process=self._get_process, get_thread=self._get_thread,
            get_module=self._get_module, read_memory=callbacks.read_into,
            lookup_symbol=_lookup_symbol, get_mapping=self._get_mapping,
            get_location=self._get_location, get_variable=self._get_variable,
            get_whole_name=self._get_whole_name, get_build=self._get_build,
            find_lock_paths=self._find_lock_paths, find_guard=self._find_guard,
            get_signal_mask=self._get_signal_mask, **callbacks.TOOL_FUNCTIONS,
            **{} if brief else {"get_thread_details": self._get_thread_details})

    def _string(self, text: str | None) -> bytes | None:
        data = None if text is None else os.fsencode(text)
        self._kept.append(data)
        return data

    def _get_process(self, _context: int, out: Any) -> None:
        process, crash, handlers = out[0], self._crash, procfs.caught_signals(self._pid)
        process.flags = sum(flag for flag, applies in (
            (inspect_abi.PROCESS_CORE, self._process.is_core),
            (inspect_abi.PROCESS_BIG_ENDIAN, self._target.byte_order == "big"),
            (inspect_abi.PROCESS_HAS_FAULT_ADDRESS, crash and crash.fault_address is not None),
            (inspect_abi.PROCESS_HAS_HANDLERS, handlers is not None)) if applies)
        process.pid, process.local_pid = self._process.pid, self._pid or 0
        process.program = self._string(os.path.basename(self._process.program))
        process.pointer_size = self._target.pointer_size
        process.architecture = self._string(self._target.architecture)
        process.handlers = handlers or 0
        process.stack_limit = procfs.stack_limit(self._pid) or 0
        process.time = 0 if self._process.is_core else int(time.time())
        if crash:
            process.signal, process.signal_lwp = crash.number, crash.lwp
            process.fault_address = crash.fault_address or 0

    def _get_thread(self, _context: int, index: int, out: Any) -> None:
        out[0].lwp = _item(self._lwps, index)

    def _get_module(self, _context: int, index: int, out: Any) -> None:
        file, module = _item(self._files, index), out[0]
        module.path, module.start, module.end = self._string(file.path), file.start, file.end
        mapped = self._local_paths.get(file.start)
        module.modified_ns = procfs.modified_ns(self._pid, mapped) if mapped else file.modified_ns

    def _get_build(self, _context: int, start: int, out: Any) -> None:
        out[0].bias, build_id = elf.build_of(self._target, start)
        out[0].id = self._string(build_id)

    def _get_thread_details(self, _context: int, lwp: int, out: Any) -> None:
        name, outer_lwp = self._target.native_thread(lwp)
        out[0].name = self._string(name)
        if self._pid:
            with contextlib.suppress(OSError):
                cpus = os.sched_getaffinity(outer_lwp)
                mask = (ctypes.c_uint64 * (max(cpus) // 64 + 1))()
                for cpu in cpus:
                    mask[cpu // 64] |= 1 << cpu % 64
                self._kept.append(mask)
                out[0].cpus, out[0].cpu_words = ctypes.addressof(mask), len(mask)

    @functools.cached_property
    def _ranges(self) -> list[MemoryRange]:
        return list(self._local_mappings or self._target.memory_ranges())

    def _get_mapping(self, _context: int, address: int, out: Any) -> None:
        mapping = _item([each for each in self._ranges if each.start <= address < each.end], 0)
        # The dynamic linker maps every file privately.
        private = mapping.private or any(file.start <= address < file.end for file in self._files)
        out[0].start, out[0].end = mapping.start, mapping.end
        out[0].flags = ((0 if mapping.accessible else inspect_abi.MAPPING_NO_ACCESS)
                        | (inspect_abi.MAPPING_PRIVATE if private else 0))

    def _get_location(self, _context: int, pc: int, depth: int, out: Any) -> None:
        name, file, out[0].line = _item(self._locations(pc), depth)
        if name and not name.startswith("_Z"):
            name = name[:MAX_PLAIN_NAME]
        out[0].function, out[0].file = self._string(name), self._string(file)

    def _get_variable(self, _context: int, address: int, out: Any) -> None:
        out[0] = self._string(found(self._target.variable_at(address)))

    def _get_signal_mask(self, _context: int, lwp: int, out: Any) -> None:
        out[0] = found(procfs.blocked_signals(self._pid, self._target.native_thread(lwp)[1]))

    def _find_lock_paths(self, _context: int, count: int, addresses: Any, out: Any) -> None:
        names = self._target.lock_paths(addresses[:count])
        for index in range(count):
            out[index] = self._string(names.get(addresses[index]))

    def _find_guard(self, _context: int, lwp: int, lock: int, out: Any) -> None:
        name, out[0].pc, out[0].line = found(self._target.guard_of(lwp, lock))
        out[0].type = self._string(name)

    def _get_whole_name(self, _context: int, address: int, out: Any) -> None:
        out[0] = self._string(found(self._target.symbol_at(address)).name)


@functools.lru_cache(maxsize=None)
def _entry_point() -> Any:
    # It keeps the interpreter lock, which each callback would have to take back.
    prototype = ctypes.PYFUNCTYPE(ctypes.c_bool, c_void_p, c_uint, c_uint, c_void_p, c_void_p)
    try:
        return prototype(("gompd_debugger_look", ctypes.CDLL(paths.inspect())))
    except (OSError, AttributeError) as error:
        raise Unsupported(f"gompd's analysis library cannot be loaded: {error}.  Install gompd "
                          "again.") from None


def look(target: Target, flags: int, width: int) -> tuple[str, str]:
    """The report as JSON, and its verdict as text."""
    entry_point, pointers = _entry_point(), (c_void_p(), c_void_p())
    with target.serving():
        host = _Host(target, bool(flags & inspect_abi.BRIEF))
        try:
            guard.call(entry_point, byref(host.table), flags, width, *map(byref, pointers))
        finally:
            document, text = (callbacks.take_string(each) if each else "" for each in pointers)
    if not document:
        raise Error(text) if text else NoMemory("There is not enough memory to make the report.")
    return document, text


class Report:
    """`process` is the JSON of docs/report-format.md, with its keys as attributes, and `text` is
    the verdict with its findings.  The three dictionaries find things by their ids."""

    def __init__(self, target: Target, flags: int = 0, width: int = 0) -> None:
        document, self.text = look(target, flags, width)
        [process] = json.loads(document, object_hook=lambda keys: SimpleNamespace(**keys)).processes
        self.process = process
        self.threads: dict[int | None, Any] = {each.lwp: each for each in process.threads}
        self.regions: dict[int | None, Any] = {each.id: each for each in process.regions}
        self.runtimes: dict[int | None, Any] = {each.id: each for each in process.runtimes}
