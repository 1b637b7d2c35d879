"""GDB's types and variables, for the search for locks on the heap."""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import Iterable, Iterator

import gdb

from ..lock_paths import MAX_THREADS, Dimension, Kind, Search, Types, is_source_name
from ..target import Guard, Target
from .stacks import Stacks, frames_from
from .strings import decoded
from .variables import MAX_FRAMES, blocks_of, is_fortran

_SYSTEM_LIBRARY = re.compile(r"/(ld-|lib(c|m|gomp|gfortran|stdc\+\+|python[\d.]*)[.-])[^/]*$")


class _Types(Types):
    def names(self, kind: gdb.Type) -> list[str]:
        names = [kind.name]
        while kind.code == gdb.TYPE_CODE_TYPEDEF:
            kind = kind.target()
            names.append(kind.name)
        return [name for name in names if name]

    def classify(self, kind: gdb.Type, fortran: bool) -> tuple[Kind, gdb.Type | None]:
        plain = kind.strip_typedefs()
        if plain.code == gdb.TYPE_CODE_STRUCT:
            return Kind.STRUCT, None
        if plain.code == gdb.TYPE_CODE_ARRAY:
            return Kind.ARRAY, plain.target()
        if plain.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            is_plain = plain.code == gdb.TYPE_CODE_PTR and not fortran
            return Kind.POINTER if is_plain else Kind.REFERENCE, plain.target()
        if plain.code == gdb.TYPE_CODE_INT and fortran:
            return {4: Kind.LOCK, 8: Kind.HANDLE}.get(plain.sizeof, Kind.OTHER), None
        return Kind.OTHER, None

    def size(self, kind: gdb.Type) -> int:
        return int(kind.sizeof or 0)

    def members(self, kind: gdb.Type) -> Iterator[tuple[str | None, int, gdb.Type]]:
        for field in kind.strip_typedefs().fields():
            position = getattr(field, "bitpos", None)  # a static member has none
            if position is not None and not field.bitsize:
                yield None if field.is_base_class else field.name, position // 8, field.type

    def layout(self, kind: gdb.Type, address: int,
               fortran: bool) -> tuple[int, gdb.Type, list[Dimension]]:
        """GDB reads a Fortran array's descriptor when it makes a value of it."""
        dimensions = []
        try:
            value = gdb.Value(address).cast(kind.pointer()).dereference()
            while value.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY:
                low, high = value.type.strip_typedefs().range()
                first = value[low]
                stride = int(value[low + 1].address) - int(first.address) if high > low else 1 << 40
                dimensions.append(Dimension(low, high - low + 1, stride))
                kind, value = kind.strip_typedefs().target(), first
            return int(value.address), kind, dimensions
        except (gdb.error, TypeError):  # it is not allocated
            return 0, kind, []


def _frames(stacks: Stacks, lwps: Iterable[int]) -> Iterator[gdb.Frame]:
    """The program's, the outermost first."""
    for lwp in lwps:
        stacks.select(lwp)
        for frame in reversed(list(itertools.islice(frames_from(gdb.newest_frame()), MAX_FRAMES))):
            library = decoded(lambda: gdb.solib_name(frame.pc()))
            if frame.function() and not _SYSTEM_LIBRARY.search(library or ""):
                yield frame


def _locals(stacks: Stacks, lwps: Iterable[int]) -> Iterator[tuple[gdb.Symbol, gdb.Frame]]:
    for frame in _frames(stacks, lwps):
        for block in reversed(list(blocks_of(frame))):
            yield from ((symbol, frame) for symbol in block)


def _variables(stacks: Stacks) -> Iterator[tuple[gdb.Symbol, gdb.Frame]]:
    """The static ones of the source files that are on some stack, and then the local ones."""
    seen, lwps = set(), sorted(stacks.threads)[:MAX_THREADS]
    for frame in _frames(stacks, lwps):
        table = frame.function().symtab
        if table.static_block().start not in seen:
            seen.add(table.static_block().start)
            for symbol in (*table.global_block(), *table.static_block()):
                yield symbol, frame
    yield from _locals(stacks, lwps)


def _start_from(search: Search, name: str, symbol: gdb.Symbol, frame: gdb.Frame,
                fortran: bool) -> None:
    value = symbol.value(frame)
    if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:  # it may be in a register
        search.start_from_pointer(name, symbol.type, int(value), fortran)
    else:
        # Of a Fortran array, the value has the elements' address, and a type with their bounds.
        is_array = value.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY
        kind = value.type if is_array else symbol.type
        search.start_from(name, kind, int(value.address), fortran)


def lock_paths(target: Target, stacks: Stacks, addresses: Iterable[int]) -> dict[int, str]:
    search = Search(target, _Types(), addresses)
    for symbol, frame in _variables(stacks):
        if search.is_over:
            break
        with contextlib.suppress(gdb.error, TypeError, UnicodeError):  # it is optimized out
            name = symbol.name.rpartition("::")[2]
            if not is_source_name(name) or not (symbol.is_variable or symbol.is_argument):
                continue
            fortran = is_fortran(symbol)
            if search.may_lead_to_lock(symbol.type, fortran):
                _start_from(search, name, symbol, frame, fortran)
    return search.names


def guard_of(stacks: Stacks, lwp: int, lock: int) -> Guard | None:
    types = _Types()
    for symbol, frame in _locals(stacks, [lwp]):
        if not symbol.is_variable or types.classify(symbol.type, False)[0] != Kind.STRUCT:
            continue
        with contextlib.suppress(gdb.error, TypeError, UnicodeError):  # it is optimized out
            start, word = int(symbol.value(frame).address), symbol.type.pointer()
            if any(int(gdb.Value(start + offset).cast(word.pointer()).dereference()) == lock
                   for _, offset, member in types.members(symbol.type)
                   if types.classify(member, False)[0] in (Kind.POINTER, Kind.REFERENCE)):
                name = symbol.type.strip_typedefs().name or ""
                return Guard(name.partition("<")[0].rpartition("::")[2], frame.pc(), symbol.line)
    return None
