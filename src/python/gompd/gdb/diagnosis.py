"""Serves src/inspect from GDB, to get the verdict that ompstack would give."""

from __future__ import annotations

import ctypes
import functools
import os
import time
from ctypes import byref
from typing import Any, Sequence, TypeVar

import gdb

from .. import callbacks, guard, inspect_abi
from ..callbacks import found
from ..errors import Error, NoMemory, Unavailable
from . import system
from .look import Look
from .places import first_line, functions_at

T = TypeVar("T")


def _item(items: Sequence[T], index: int) -> T:
    if index >= len(items):
        raise Unavailable()
    return items[index]


def _lookup_symbol(context: int, name: bytes, module: bytes | None, out: Any) -> None:
    out[0] = found(callbacks.lookup_symbol(context, name, module))


class _Host:
    """The callbacks of inspect_host_t that a Target does not have."""

    def __init__(self, look: Look) -> None:
        self._look, self._target = look, look.target
        self._lwps = list(look.stacks.threads)
        self._kept: list[object] = []  # what C has been given pointers to

    def table(self) -> Any:
        return callbacks.fill(
            inspect_abi.inspect_host_t(callbacks.context_of(self._target)),
            get_process=self._get_process, get_thread=self._get_thread,
            get_module=self._get_module, read_memory=callbacks.read_into,
            lookup_symbol=_lookup_symbol, get_thread_details=self._get_thread_details,
            get_mapping=self._get_mapping, get_location=self._get_location,
            get_variable=self._get_variable, **callbacks.TOOL_FUNCTIONS)

    def _string(self, text: str | None) -> bytes | None:
        data = None if text is None else os.fsencode(text)
        self._kept.append(data)
        return data

    def _get_process(self, _context: int, out: Any) -> None:
        target, process = self._target, out[0]
        crash, handlers = system.find_crash(target), system.caught_signals(target.inferior)
        process.flags = sum(flag for flag, applies in (
            (inspect_abi.PROCESS_CORE, target.is_core),
            (inspect_abi.PROCESS_BIG_ENDIAN, target.byte_order == "big"),
            (inspect_abi.PROCESS_HAS_FAULT_ADDRESS, crash and crash.address is not None),
            (inspect_abi.PROCESS_HAS_HANDLERS, handlers is not None)) if applies)
        process.pid = target.stacks.pid
        process.program = self._string(os.path.basename(target.inferior.progspace.filename or ""))
        process.pointer_size = target.pointer_size
        process.handlers = handlers or 0
        process.stack_limit = system.stack_limit(target.inferior) or 0
        process.time = int(time.time())
        if crash:
            process.signal, process.signal_lwp = crash.signal, crash.lwp
            process.fault_address = crash.address or 0

    def _get_thread(self, _context: int, index: int, out: Any) -> None:
        out[0].lwp = _item(self._lwps, index)

    def _get_module(self, _context: int, index: int, out: Any) -> None:
        module = _item(self._target.modules.all, index)
        out[0].path, out[0].start, out[0].end = self._string(module.path), module.start, module.end

    def _get_thread_details(self, _context: int, lwp: int, out: Any) -> None:
        thread: gdb.InferiorThread = found(self._look.stacks.threads.get(lwp))
        out[0].name = self._string(thread.name)
        cpus = system.cpus_of(thread)
        if cpus:
            mask = (ctypes.c_uint64 * (max(cpus) // 64 + 1))()
            for cpu in cpus:
                mask[cpu // 64] |= 1 << cpu % 64
            self._kept.append(mask)
            out[0].cpus, out[0].cpu_words = ctypes.addressof(mask), len(mask)

    @functools.cached_property
    def _mappings(self) -> list[system.Mapping]:
        return system.mappings(self._target)

    def _get_mapping(self, _context: int, address: int, out: Any) -> None:
        mapping = _item([each for each in self._mappings if each.start <= address < each.end], 0)
        out[0].start, out[0].end = mapping.start, mapping.end
        out[0].flags = 0 if mapping.accessible else inspect_abi.MAPPING_NO_ACCESS

    def _get_location(self, _context: int, pc: int, depth: int, out: Any) -> None:
        places, functions = self._look.places, functions_at(pc)
        symbol = self._target.symbol_at(pc)
        name = _item(functions, depth).print_name
        if depth == len(functions) - 1:
            name = places.body_at(pc) or name
        source: tuple[str | None, int]
        if depth:  # GDB gives an inlined function's symbol the place of its call
            source = functions[depth - 1].symtab.filename, functions[depth - 1].line
        else:
            entry = first_line(pc) if symbol is not None and symbol.start == pc else None
            source = entry or (places.at(pc).file, places.at(pc).line)
        out[0].function, out[0].file = self._string(name), self._string(source[0])
        out[0].line = source[1]

    def _get_variable(self, _context: int, address: int, out: Any) -> None:
        out[0] = self._string(found(self._look.variables.name_at(address)))


def _render(library: ctypes.CDLL, report: ctypes.c_void_p, width: int) -> str:
    options = inspect_abi.render_options_t(format=inspect_abi.RENDER_VERDICT, width=width)
    text, size = ctypes.c_void_p(), ctypes.c_size_t()
    stream = library.open_memstream(byref(text), byref(size))
    if not stream:
        raise NoMemory()
    library.render_process(stream, byref(options), report)
    whole = library.fclose(stream) == 0
    rendered = callbacks.take_string(text) if text else ""
    if not whole:
        raise NoMemory()
    return rendered


def diagnose(look: Look) -> str:
    """The verdict, the findings and the warnings, as ompstack words them."""
    try:
        library = inspect_abi.load()
    except (OSError, AttributeError) as error:
        raise Error(f"gompd's analysis library cannot be loaded: {error}.") from None
    table, report = _Host(look).table(), ctypes.c_void_p()
    session = library.inspect_open(byref(table))
    if not session:
        raise NoMemory()
    try:
        failure = ctypes.create_string_buffer(4096)
        report.value = guard.call(library.inspect_look, session, 0, failure)
        if not report:
            raise Error(os.fsdecode(failure.raw[4:].partition(b"\0")[0]))
        return _render(library, report, gdb.parameter("width") or 0)
    finally:
        if report:
            library.report_free(report)
        guard.call(library.inspect_close, session)
