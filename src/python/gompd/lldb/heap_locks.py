"""LLDB's types and variables, for the search for locks on the heap.  LLDB reads no Fortran."""

from __future__ import annotations

import itertools
from typing import Iterable, Iterator

import lldb

from ..lock_paths import MAX_THREADS, Dimension, Kind, Search, Types, is_source_name
from ..target import Target
from .variables import MAX_FRAMES


class _Types(Types):
    def names(self, kind: lldb.SBType) -> list[str]:
        names = [kind.GetUnqualifiedType().GetName()]
        while kind.IsTypedefType():
            kind = kind.GetTypedefedType()
            names.append(kind.GetUnqualifiedType().GetName())
        return [name for name in names if name]

    def classify(self, kind: lldb.SBType, fortran: bool) -> tuple[Kind, lldb.SBType | None]:
        while kind.IsTypedefType():  # the canonical type would lose a pointee's typedef too
            kind = kind.GetTypedefedType()
        if kind.IsArrayType():
            return Kind.ARRAY, kind.GetArrayElementType()
        if kind.IsReferenceType():
            return Kind.REFERENCE, kind.GetDereferencedType()
        if kind.IsPointerType():
            return Kind.POINTER, kind.GetPointeeType()
        is_struct = kind.GetTypeClass() in (lldb.eTypeClassStruct, lldb.eTypeClassClass)
        return Kind.STRUCT if is_struct else Kind.OTHER, None

    def size(self, kind: lldb.SBType) -> int:
        return int(kind.GetByteSize())

    def members(self, kind: lldb.SBType) -> Iterator[tuple[str | None, int, lldb.SBType]]:
        plain = kind.GetCanonicalType()
        if plain.IsPolymorphicClass():
            yield "_vptr", 0, plain.GetBasicType(lldb.eBasicTypeVoid)
        for base in plain.get_bases_array() if not plain.GetNumberOfVirtualBaseClasses() else ():
            yield None, base.GetOffsetInBytes(), base.GetType()
        for field in plain.get_fields_array():
            if not field.IsBitfield():
                yield field.GetName(), field.GetOffsetInBytes(), field.GetType()

    def layout(self, kind: lldb.SBType, address: int,
               fortran: bool) -> tuple[int, lldb.SBType, list[Dimension]]:
        element = self.classify(kind, fortran)[1]
        size = self.size(element)
        return address, element, [Dimension(0, self.size(kind) // size, size)] if size else []


def _variables(process: lldb.SBProcess) -> Iterator[lldb.SBValue]:
    """The static ones of the source files that are on some stack, and then the local ones."""
    frames = [frame for thread in itertools.islice(process, MAX_THREADS)
              for frame in reversed(list(itertools.islice(thread, MAX_FRAMES)))
              if not (frame.GetModule().GetFileSpec().GetFilename() or "").startswith("libc.so")]
    for frame in {str(frame.GetCompileUnit().GetFileSpec()): frame for frame in frames}.values():
        yield from frame.GetVariables(False, False, True, True)
    for frame in frames:
        yield from frame.GetVariables(True, True, False, True)


def lock_paths(target: Target, process: lldb.SBProcess, addresses: Iterable[int]) -> dict[int, str]:
    search = Search(target, _Types(), addresses)
    for value in _variables(process):
        name, kind = (value.GetName() or "").rpartition("::")[2], value.GetType()
        if search.is_over:
            break
        if not is_source_name(name):
            continue
        if kind.IsPointerType():
            search.start_from_pointer(name, kind, value.GetValueAsUnsigned(), False)
        elif value.GetLoadAddress() != lldb.LLDB_INVALID_ADDRESS:
            search.start_from(name, kind, value.GetLoadAddress(), False)
    return search.names
