"""Names the variable at an address as the source spells it: "cells[1].lock"."""

from __future__ import annotations

import itertools
import os
from typing import Iterator

import gdb

from ..target import LOCK_TYPES
from .modules import Module, Modules
from .source import demangled
from .stacks import Stacks, frames_from
from .strings import decoded, path_of

MAX_FRAMES = 256  # of one thread, searched for a local variable
MAX_STACK_DISTANCE = 1 << 30  # from a thread's stack pointer up to a variable on that stack


def is_fortran(symbol: gdb.Symbol) -> bool:
    """By the suffix of its file, such as .f, .F90 or .for."""
    return ".f" in path_of(symbol.symtab).lower()[-4:]


def _is_lock(kind: gdb.Type) -> bool:
    while kind.name not in LOCK_TYPES and kind.code == gdb.TYPE_CODE_TYPEDEF:
        kind = kind.target()
    return kind.name in LOCK_TYPES


def _path(kind: gdb.Type, offset: int, fortran: bool) -> str | None:
    """The subscripts and members that lead to `offset` in an object of this type."""
    plain = kind.strip_typedefs()
    if _is_lock(kind) or plain.code == gdb.TYPE_CODE_UNION:  # a futex may lie anywhere within
        return ""
    if plain.code not in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_STRUCT):
        return None if offset else ""
    if plain.code == gdb.TYPE_CODE_ARRAY:
        subscripts = []
        while plain.code == gdb.TYPE_CODE_ARRAY and plain.target().sizeof:
            kind = plain.target()
            index, offset = divmod(offset, kind.sizeof)
            subscripts.append(str(plain.range()[0] + index))
            plain = kind.strip_typedefs()
        rest = _path(kind, offset, fortran) if subscripts else None
        if rest is None:
            return None
        if fortran:
            return f"({','.join(reversed(subscripts))}){rest}"
        return f"[{']['.join(subscripts)}]{rest}"
    for field in plain.fields():
        position = getattr(field, "bitpos", None)  # a static member has none
        if position is not None and 0 <= offset - position // 8 < field.type.sizeof:
            rest = _path(field.type, offset - position // 8, fortran)
            if rest is not None:
                named = field.name and not field.is_base_class
                return f"{'%' if fortran else '.'}{field.name}{rest}" if named else rest
    return None


def _name_within(symbol: gdb.Symbol, frame: gdb.Frame | None, address: int) -> str | None:
    try:
        value = symbol.value() if frame is None else symbol.value(frame)
        if value.address is None or not 0 <= address - int(value.address) < value.type.sizeof:
            return None
        path = _path(value.type, address - int(value.address), is_fortran(symbol))
    except (gdb.error, TypeError, UnicodeError):  # optimized out, or in need of a frame
        return None
    return None if path is None else decoded(lambda: symbol.print_name + path)


def blocks_of(frame: gdb.Frame) -> Iterator[gdb.Block]:
    """The blocks of the frame's own function that are in scope, the innermost first."""
    try:
        block = frame.block()
    except RuntimeError:
        return
    while block is not None and not block.is_static:
        yield block
        block = None if block.function else block.superblock


def _variables_named(name: str, module: Module | None) -> Iterator[gdb.Symbol | None]:
    """The likely ones first: asking for all makes GDB read other modules' debug information."""
    for objfile in module.objfiles if module else ():
        yield objfile.lookup_static_symbol(name)
        yield objfile.lookup_global_symbol(name)
    yield from gdb.lookup_static_symbols(name)


def _in_frames(stacks: Stacks, lwp: int, address: int) -> str | None:
    stacks.select(lwp)
    names = [_name_within(symbol, frame, address)
             for frame in itertools.islice(frames_from(gdb.newest_frame()), MAX_FRAMES)
             for block in blocks_of(frame) for symbol in block
             if symbol.is_variable or symbol.is_argument]
    # Inner frames know it too, if it is shared or passed by reference; the outermost owns it.
    return next(filter(None, reversed(names)), None)


def variable_at(modules: Modules, stacks: Stacks, address: int) -> str | None:
    """From the debug information alone."""
    symbol = modules.symbol_at(address)
    if symbol is None:
        tops = [(sp, lwp) for lwp, sp in stacks.stack_pointers().items()
                if 0 <= address - sp < MAX_STACK_DISTANCE]
        return _in_frames(stacks, max(tops)[1], address) if tops else None
    if symbol.start is None:
        return None
    # GDB takes a name as UTF-8.
    name = os.fsencode(demangled(symbol.name)).decode(errors="replace")
    for variable in _variables_named(name, modules.at(address)):
        found = variable and _name_within(variable, None, address)
        if found:
            return str(found)
    # A function's static variable, as those of a Fortran program are, is in its block.
    return next(filter(None, (_in_frames(stacks, lwp, address) for lwp in stacks.threads)), None)
