"""What a loaded file's first page says of it."""

from __future__ import annotations

import struct
from typing import Iterator

from .errors import Unavailable
from .target import Target

PT_LOAD, PT_NOTE, NT_GNU_BUILD_ID = 1, 4, 3
MAX_SEGMENTS = 256
MAX_NOTES_SIZE = 4096


def _unpack(target: Target, layout: str, data: bytes, offset: int = 0) -> tuple[int, ...]:
    return struct.unpack_from((">" if target.byte_order == "big" else "<") + layout, data, offset)


def _segments(target: Target, start: int) -> Iterator[tuple[int, ...]]:
    """The type, file offset, address and file size of each."""
    wide, header = target.pointer_size == 8, target.read_memory(start, 64)
    table, size, count = _unpack(target, "32xQ14xHH" if wide else "28xI10xHH", header)
    if header[:4] != b"\x7fELF" or size != (56 if wide else 32) or count > MAX_SEGMENTS:
        raise Unavailable()
    data = target.read_memory(start + table, size * count)
    for index in range(count):
        yield _unpack(target, "I4xQQ8xQ" if wide else "III4xI", data, index * size)


def _build_id(target: Target, notes: bytes) -> str | None:
    at = 0
    while at + 16 <= len(notes):
        owner_size, size, kind = _unpack(target, "III", notes, at)
        contents = at + 12 + (owner_size + 3) // 4 * 4
        if kind == NT_GNU_BUILD_ID and notes[at + 12:contents] == b"GNU\0":
            return notes[contents:contents + size].hex()
        at = contents + (size + 3) // 4 * 4
    return None


def build_of(target: Target, start: int) -> tuple[int, str | None]:
    """The load bias and the build id of the file that is loaded at `start`."""
    segments = list(_segments(target, start))
    biases = [start - address + offset for kind, offset, address, _ in segments if kind == PT_LOAD]
    if not biases:
        raise Unavailable()
    ids = (_build_id(target, target.read_memory(biases[0] + address, min(size, MAX_NOTES_SIZE)))
           for kind, _, address, size in segments if kind == PT_NOTE)
    return biases[0], next(filter(None, ids), None)
