"""A core file of a RISC-V program under qemu-user, which keeps the program's memory at the
program's own addresses."""

import os
import re
import signal
import socket
import struct
from contextlib import closing, suppress
from pathlib import Path

from harness import wait_until

EM_RISCV, ET_CORE, PT_LOAD, PT_NOTE = 243, 4, 1, 4
NT_PRSTATUS, NT_PRPSINFO, NT_AUXV = 1, 3, 6
PAGE = 4096
# Larger mappings are the emulator's.
LARGEST_MAPPING = 16 << 20


class DebugStub(closing):
    """As much of GDB's remote protocol as it takes.  Connecting lets the program start."""

    def __init__(self, path):
        super().__init__(self)
        self._socket = socket.socket(socket.AF_UNIX)
        wait_until(lambda: self._socket.connect_ex(str(path)) == 0, "qemu's debug stub")
        self._send("c")

    def close(self):
        self._socket.close()

    def _send(self, text):
        self._socket.sendall(f"${text}#{sum(text.encode()) % 256:02x}".encode())

    def receive(self):
        data = b""
        while not (packet := re.search(rb"\$(.*)#..", data, re.DOTALL)):
            more = self._socket.recv(PAGE)
            assert more, "qemu closed its debug stub"
            data += more
        self._socket.sendall(b"+")
        return re.sub(rb"}(.)", lambda escape: bytes([escape[1][0] ^ 0x20]), packet[1], flags=re.S)

    def ask(self, text):
        self._send(text)
        return self.receive()

    def threads(self):
        reply = self.ask("qfThreadInfo")
        while reply != b"l":
            yield from (int(lwp, 16) for lwp in reply[1:].split(b","))
            reply = self.ask("qsThreadInfo")

    def registers(self, lwp):
        """As in a core: the PC in place of x0."""
        assert self.ask(f"Hg{lwp:x}") == b"OK"
        values = bytes.fromhex(self.ask("g").decode())
        return values[32 * 8:33 * 8] + values[8:32 * 8]


def _note(kind, contents):
    return struct.pack("<III8s", 5, len(contents), kind, b"CORE") + contents


def _notes(pid, stub, program):
    notes = b"".join(_note(NT_PRSTATUS, struct.pack("<32xi76x256s8x", lwp, stub.registers(lwp)))
                     for lwp in list(stub.threads()))
    name = os.fsencode(program.name)
    notes += _note(NT_PRPSINFO, struct.pack("<24xi12x16s80s", pid, name, name))
    return notes + _note(NT_AUXV, stub.ask("qXfer:auxv:read::0,400")[1:])


def _mappings(pid):
    """Like the kernel: what can be written, and the first page of each file."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            extent, access, offset, _, inode = line.split()[:5]
            start, end = (int(number, 16) for number in extent.split("-"))
            if access[1] != "w" and int(inode) and not int(offset, 16):
                end = start + PAGE
            # Relocated data is made read-only afterwards.
            if access[0] == "r" and access[2] != "x" and end - start <= LARGEST_MAPPING:
                with suppress(OSError):
                    yield start, os.pread(memory.fileno(), end - start, start)


def write_core(target, stub, program):
    os.kill(target.pid, signal.SIGQUIT)
    assert stub.receive().startswith(b"T")
    segments = [(PT_NOTE, 0, _notes(target.pid, stub, program))]
    segments += [(PT_LOAD, start, data) for start, data in _mappings(target.pid)]
    core = target.directory / "core"
    with core.open("wb") as file:
        file.write(struct.pack("<16sHHIQQQIHHH6x", b"\x7fELF\2\1\1", ET_CORE, EM_RISCV, 1, 0, 64, 0,
                               0, 64, 56, len(segments)))
        offset = 64 + 56 * len(segments)
        for kind, address, data in segments:
            file.write(struct.pack("<IIQQ8xQQQ", kind, 6, offset, address, len(data), len(data), 4))
            offset += len(data)
        file.writelines(data for _, _, data in segments)
    return core
