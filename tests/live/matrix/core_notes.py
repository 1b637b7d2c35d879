"""Changing a 64-bit little-endian core from qemu-user into what a kernel would have written."""

import struct
from dataclasses import dataclass

PT_LOAD, PT_NOTE = 1, 4
NT_PRSTATUS = 1
PRSTATUS_REGISTERS = 112
_SEGMENT = struct.Struct("<IIQQQQQQ")


@dataclass
class Note:
    owner: bytes
    kind: int
    contents: bytearray

    def __bytes__(self):
        owner = self.owner + b"\0"
        return (struct.pack("<III", len(owner), len(self.contents), self.kind)
                + owner.ljust(_padded(len(owner)), b"\0")
                + self.contents.ljust(_padded(len(self.contents)), b"\0"))


def _padded(size):
    return -(-size // 4) * 4


class Core:
    """Change `notes`, or the memory, and save()."""

    def __init__(self, path):
        self.path = path
        self.data = bytearray(path.read_bytes())
        table, count = struct.unpack_from("<Q16xH", self.data, 32)
        self._segments = {at: _SEGMENT.unpack_from(self.data, at)
                          for at in range(table, table + count * _SEGMENT.size, _SEGMENT.size)}
        (self._note_entry,) = (at for at, entry in self._segments.items() if entry[0] == PT_NOTE)
        _, _, offset, _, _, size, _, _ = self._segments[self._note_entry]
        self.notes = list(self._read_notes(offset, offset + size))

    def _read_notes(self, at, end):
        while at < end:
            owner_size, size, kind = struct.unpack_from("<III", self.data, at)
            contents = at + 12 + _padded(owner_size)
            yield Note(bytes(self.data[at + 12:at + 11 + owner_size]), kind,
                       self.data[contents:contents + size])
            at = contents + _padded(size)

    def register_sets(self):
        """Each thread's, as an array of words."""
        return [memoryview(note.contents)[PRSTATUS_REGISTERS:].cast("Q")
                for note in self.notes if note.kind == NT_PRSTATUS]

    def words_from(self, address, limit):
        """The memory from `address` on, up to `limit` bytes, as an array of words."""
        for kind, _, offset, start, _, size, _, _ in self._segments.values():
            if kind == PT_LOAD and start <= address < start + size:
                first = offset + address - start
                return memoryview(self.data)[first:min(first + limit, offset + size)].cast("Q")
        raise LookupError(f"{self.path} has nothing at {address:#x}")

    def save(self):
        notes = b"".join(map(bytes, self.notes))
        _SEGMENT.pack_into(self.data, self._note_entry, PT_NOTE, 0, len(self.data), 0, 0,
                           len(notes), 0, 4)
        self.path.write_bytes(self.data + notes)
