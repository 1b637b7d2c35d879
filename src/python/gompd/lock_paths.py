"""Follows a debugger's variables to locks on the heap: "grid.locks[5]", "grid%locks(7)".

It goes as target/elf/lock_paths.c does: only an element within known bounds is named, and only if
its type is a lock's.
"""

from __future__ import annotations

import abc
import enum
import math
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

from .errors import ReadError
from .target import LOCK_TYPES, Target

MAX_THREADS = 64  # whose variables a debugger offers to the search
MAX_HOPS = 5
MAX_DEPTH = 32
MAX_NAME = 256
MAX_STEPS_OF_VARIABLE = 1 << 12
MAX_STEPS = 1 << 15
PAGE_SIZE = 4096


def is_source_name(name: str) -> bool:
    """Whether the program named the variable, and not the compiler or a library."""
    return bool(name) and not name.startswith("__") and "." not in name


class Kind(enum.Enum):
    OTHER = enum.auto()
    LOCK = enum.auto()
    STRUCT = enum.auto()
    ARRAY = enum.auto()
    POINTER = enum.auto()  # to one object, or to the first of a block from malloc
    OWNER = enum.auto()  # a smart pointer to one object
    REFERENCE = enum.auto()  # or a pointer of Fortran's, which is not spelled either
    VECTOR = enum.auto()
    HANDLE = enum.auto()  # an integer of Fortran's that may be the address of a nest lock


_CONTAINERS = (("std::vector<", "_M_start", Kind.VECTOR),
               ("std::shared_ptr<", "_M_ptr", Kind.OWNER),
               ("std::unique_ptr<", "_M_head_impl", Kind.OWNER))


class Dimension(NamedTuple):
    first: int
    length: int
    stride: int


class Types(abc.ABC):
    """What the search asks of a debugger's types."""

    @abc.abstractmethod
    def names(self, kind: Any) -> list[str]:
        """Its own, and those behind each typedef."""

    @abc.abstractmethod
    def classify(self, kind: Any, fortran: bool) -> tuple[Kind, Any]:
        """Without regard to locks' names and containers; and the element or the pointee."""

    @abc.abstractmethod
    def size(self, kind: Any) -> int: ...

    @abc.abstractmethod
    def members(self, kind: Any) -> Iterable[tuple[str | None, int, Any]]:
        """The name, offset and type of each.  A base class has no name."""

    @abc.abstractmethod
    def layout(self, kind: Any, address: int, fortran: bool) -> tuple[int, Any, list[Dimension]]:
        """Of an array: its first element's address and type, and its dimensions, the slowest
        first.  One that has no elements has no dimensions."""


class _Place(NamedTuple):
    kind: Any
    address: int
    name: str
    hops: int
    is_pointee: bool = False  # the name is that of a pointer to it
    depth: int = 0


class Search:
    def __init__(self, target: Target, types: Types, addresses: Iterable[int]) -> None:
        self._target, self._types, self._wanted = target, types, set(addresses)
        self._all = frozenset(self._wanted)
        self._steps = self._last_step = 0
        self._fortran = False
        self._reaches: dict[tuple[str, int, bool], tuple[bool, bool]] = {}
        self.names: dict[int, str] = {}

    @property
    def is_over(self) -> bool:
        return not self._wanted or self._steps >= MAX_STEPS

    def start_from(self, name: str, kind: Any, address: int, fortran: bool) -> None:
        """The variables that live longest should come first, since they own the locks."""
        self._fortran, self._last_step = fortran, self._steps + MAX_STEPS_OF_VARIABLE
        for hops in range(1, MAX_HOPS + 1):
            self._visit(_Place(kind, address, name, hops))

    def start_from_pointer(self, name: str, kind: Any, value: int, fortran: bool) -> None:
        self._fortran, self._last_step = fortran, self._steps + MAX_STEPS_OF_VARIABLE
        found, inner, _ = self._shape(kind)
        for hops in range(MAX_HOPS):
            self._visit_pointee(found, _Place(inner, value, name, hops), 0)

    def may_lead_to_lock(self, kind: Any, fortran: bool) -> bool:
        self._fortran = fortran
        return any(self._reach(kind, MAX_HOPS))

    def _word(self, address: int) -> int:
        try:
            data = self._target.read_memory(address % (1 << 64), self._target.pointer_size)
        except ReadError:
            return 0
        return int.from_bytes(data, self._target.byte_order)

    def _hidden(self, kind: Any, wanted: str) -> Iterator[tuple[int, Any]]:
        """The offset and pointee of each such pointer among libstdc++'s own members."""
        for name, offset, member in self._types.members(kind):
            found, inner = self._types.classify(member, False)
            if name == wanted and found == Kind.POINTER:
                yield offset, inner
            elif found == Kind.STRUCT and (name is None or name.startswith("_M_")):
                yield from ((offset + more, each) for more, each in self._hidden(member, wanted))

    def _shape(self, kind: Any) -> tuple[Kind, Any, int]:
        """Its kind, its element or pointee, and the offset of a container's pointer."""
        names = self._types.names(kind)
        if not LOCK_TYPES.isdisjoint(names):
            return Kind.LOCK, None, 0
        found, inner = self._types.classify(kind, self._fortran)
        for prefix, pointer, container in _CONTAINERS if found == Kind.STRUCT else ():
            if names and names[-1].startswith(prefix):
                for offset, pointee in self._hidden(kind, pointer):
                    owns_array = container == Kind.OWNER and "[]" in names[-1]
                    return Kind.POINTER if owns_array else container, pointee, offset
        return found, inner, 0

    def _open_members(self, kind: Any) -> Iterator[tuple[str | None, int, Any]]:
        for name, offset, member in self._types.members(kind):
            if name == "_M_elems" or (self._fortran and name == "_data"):
                yield None, offset, member
            elif not (name or "").startswith(("_M_", "_vptr")):
                yield name, offset, member

    def _reach(self, kind: Any, hops: int) -> tuple[bool, bool]:
        """Whether it holds a lock, and whether it leads to one through pointers."""
        found, inner, _ = self._shape(kind)
        if found in (Kind.OTHER, Kind.LOCK, Kind.HANDLE):
            return found == Kind.LOCK, found == Kind.HANDLE
        if found == Kind.ARRAY:
            return self._reach(inner, hops)
        if found != Kind.STRUCT:
            return False, hops > 0 and any(self._reach(inner, hops - 1))
        key = " ".join(self._types.names(kind)), hops, self._fortran
        if not key[0] or key not in self._reaches:
            self._reaches[key] = False, False  # a Fortran type may have an array of its own kind
            parts = [self._reach(member, hops) for _, _, member in self._open_members(kind)]
            self._reaches[key] = any(part[0] for part in parts), any(part[1] for part in parts)
        return self._reaches[key]

    def _block_end(self, start: int) -> int:
        """glibc's malloc keeps a block's size before it, and marks it as in use in the next's."""
        word = self._target.pointer_size
        field = 0 if start % (2 * word) else self._word(start - word)
        size, is_mapped = field & ~7, field & 2
        following = start - 2 * word + size
        if size < 4 * word or size % (2 * word):
            return 0
        if is_mapped:
            return 0 if following % PAGE_SIZE else following
        next_field = self._word(following + word)
        return following + word if next_field & 1 and next_field >= 2 * word else 0

    def _is_polymorphic(self, kind: Any) -> bool:
        return self._types.classify(kind, False)[0] == Kind.STRUCT and any(
            self._is_polymorphic(member) if name is None else name.startswith("_vptr")
            for name, _, member in self._types.members(kind))

    def _count_pointees(self, kind: Any, address: int) -> int:
        """new[] puts their number before those that have destructors."""
        word, size = self._target.pointer_size, self._types.size(kind)
        end = self._block_end(address)
        if end:
            return 1 if self._is_polymorphic(kind) else (end - address) // size
        count = self._word(address - word)
        return count if 0 < count * size <= self._block_end(address - word) - address else 1

    def _visit_elements(self, first: _Place, dimensions: Sequence[Dimension]) -> None:
        def visit(indexes: Sequence[int]) -> None:
            pairs = list(zip(dimensions, indexes))
            subscripts = [str(dimension.first + index) for dimension, index in pairs]
            name = (f"({','.join(reversed(subscripts))})" if self._fortran
                    else f"[{']['.join(subscripts)}]")
            offset = sum(dimension.stride * index for dimension, index in pairs)
            self._visit(first._replace(address=first.address + offset, name=first.name + name))

        if not dimensions or any(min(each.length, each.stride) <= 0 for each in dimensions):
            return
        for address in sorted(self._wanted):
            indexes, offset = [], address - first.address
            for dimension in dimensions:
                index, offset = divmod(offset, dimension.stride)
                indexes.append(index)
            if all(0 <= index < each.length for each, index in zip(dimensions, indexes)):
                visit(indexes)
        lengths = [each.length for each in dimensions]
        for number in range(math.prod(lengths) if self._reach(first.kind, first.hops)[1] else 0):
            if self._steps >= self._last_step or self.is_over:
                return
            visit([number // math.prod(lengths[at + 1:]) % length
                   for at, length in enumerate(lengths)])

    def _seems_single(self, place: _Place, size: int, count: int) -> bool:
        """malloc rounds a size up, so a small block may hold one object or several."""
        return (count * size <= 3 * self._target.pointer_size
                and not any(size <= each - place.address < count * size for each in self._all)
                and (self._shape(place.kind)[0] == Kind.STRUCT or place.name.endswith("]")))

    def _count_in_vector(self, vector: int, size: int) -> int:
        """One that has yet to be constructed holds garbage, and could seem to span any lock."""
        start, end, room_end = (self._word(vector + index * self._target.pointer_size)
                                for index in range(3))
        is_sound = (start <= end <= room_end <= (self._block_end(start) or room_end)
                    and (end - start) % size == (room_end - start) % size == 0)
        return (end - start) // size if is_sound else 0

    def _visit_pointee(self, found: Kind, place: _Place, pointer: int) -> None:
        size, count = self._types.size(place.kind), 1
        if not place.address or not size or (place.is_pointee and found != Kind.REFERENCE):
            return
        if found == Kind.VECTOR:
            count = self._count_in_vector(pointer, size)
        elif found == Kind.POINTER:
            count = self._count_pointees(place.kind, place.address)
            count = 1 if self._seems_single(place, size, count) else count
        if found == Kind.REFERENCE:
            self._visit(place)
        elif found != Kind.VECTOR and count <= 1 and self._shape(place.kind)[0] in (Kind.LOCK,
                                                                                    Kind.STRUCT):
            self._visit(place._replace(is_pointee=True))
        else:
            self._visit_elements(place, [Dimension(0, count, size)])

    def _visit(self, place: _Place) -> None:
        self._steps += 1
        if (self._steps > self._last_step or self.is_over or place.depth == MAX_DEPTH
                or len(place.name) >= MAX_NAME
                or not any(self._reach(place.kind, place.hops))):
            return
        place = place._replace(depth=place.depth + 1)
        found, inner, offset = self._shape(place.kind)
        if found in (Kind.LOCK, Kind.HANDLE):
            address = place.address if found == Kind.LOCK else self._word(place.address)
            if address in self._wanted:
                self._wanted.remove(address)
                self.names[address] = "*" * place.is_pointee + place.name
        elif found == Kind.STRUCT:
            mark = "%" if self._fortran else "->" if place.is_pointee else "."
            for name, offset, member in self._open_members(place.kind):
                self._visit(place._replace(kind=member, address=place.address + offset,
                                           name=place.name + (mark + name if name else ""),
                                           is_pointee=place.is_pointee and not name))
        elif found == Kind.ARRAY:
            address, element, dimensions = self._types.layout(place.kind, place.address,
                                                              self._fortran)
            if not place.is_pointee:
                self._visit_elements(place._replace(kind=element, address=address), dimensions)
        else:
            pointer = place.address + offset
            self._visit_pointee(found, place._replace(kind=inner, address=self._word(pointer),
                                                      hops=place.hops - 1), pointer)
