"""A target's memory and symbols, from a process or a core, using nothing of gompd's."""

import functools
import os
import struct
import weakref
from pathlib import Path
from typing import NamedTuple

from harness import run

PT_LOAD, PF_W = 1, 2


class Segment(NamedTuple):
    path: Path
    address: int
    offset: int
    size: int
    writable: bool


def _read_file(path, offset, size):
    with open(path, "rb", buffering=0) as file:
        return os.pread(file.fileno(), size, offset)


def _format(path):
    """The size of a pointer, and the byte order as struct writes it."""
    ident = _read_file(path, 0, 6)
    return 4 * ident[4], "<>"[ident[5] - 1]


def _segments(path, base=0):
    pointer, order = _format(path)
    header = "32xQ14xHH" if pointer == 8 else "28xI10xHH"
    table, size, count = struct.unpack_from(order + header, _read_file(path, 0, 64))
    for index in range(count):
        entry = _read_file(path, table + index * size, size)
        if pointer == 8:
            kind, flags, offset, address, length = struct.unpack_from(order + "IIQQ8xQ", entry)
        else:
            kind, offset, address, length, flags = struct.unpack_from(order + "III4xI4xI", entry)
        if kind == PT_LOAD:
            yield Segment(path, base + address, offset, length, bool(flags & PF_W))


@functools.lru_cache(maxsize=None)
def _symbols(path):
    found = {}
    for line in run("readelf", "--wide", "--syms", path).stdout.splitlines():
        words = line.split()
        # ppc64 prints a function's local entry point before its section.
        words = words[:-1] if words and words[-1].startswith("(") else words
        if len(words) >= 8 and words[3] in ("FUNC", "OBJECT") and words[-2] != "UND":
            name, at, version = words[-1].partition("@")
            if name not in found or version.startswith(at or "@"):
                found[name] = int(words[1], 16)
    return found


class Image:
    def __init__(self, truth, sysroot=None):
        def locate(path):
            inside = Path(f"{sysroot}/{path}")
            return inside if sysroot and inside.exists() else path

        self.modules = [(locate(path), base) for path, base in truth.modules if path.is_absolute()]
        self.pointer_size, self.byte_order = _format(self.modules[0][0])

    def lookup(self, name, preferred):
        """The address of a symbol, or None."""
        name_of_file = preferred and Path(preferred).name
        for path, base in sorted(self.modules, key=lambda module: module[0].name != name_of_file):
            if name in _symbols(path):
                return base + _symbols(path)[name]
        return None


class LiveImage(Image):
    """A process, which this does not stop."""

    def __init__(self, truth, pid):
        super().__init__(truth)
        self._memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        weakref.finalize(self, os.close, self._memory)

    def read(self, address, size):
        """As many of the bytes as are mapped."""
        try:
            return os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            return b""


class CoreImage(Image):
    """`sysroot` is where to look first for the files that the program had loaded."""

    def __init__(self, truth, core, sysroot=None):
        super().__init__(truth, sysroot)
        self._segments = list(_segments(core)) + [
            segment for path, base in self.modules
            for segment in _segments(path, base) if not segment.writable]

    def read(self, address, size):
        for segment in self._segments:
            skipped = address - segment.address
            if 0 <= skipped < segment.size:
                length = min(size, segment.size - skipped)
                data = _read_file(segment.path, segment.offset + skipped, length)
                return data + (self.read(address + length, size - length) if length < size else b"")
        return b""
