"""libompd on a live process, with the standard callbacks only."""

import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

from harness import products, run
from harness.commands import loaded_files
from live.oracle.images import LiveImage

sys.path.insert(0, str(products.BUILD / "python"))
import gompd  # noqa: E402


class Process(gompd.Target):
    def __init__(self, pid):
        self._pid = pid
        self._image = LiveImage(SimpleNamespace(modules=loaded_files(pid)), pid)

    def read_memory(self, address, size):
        data = self._image.read(address, size)
        assert len(data) == size, f"{size} bytes at {address:#x} are not mapped"
        return data

    def lookup_symbol(self, name, module):
        return self._image.lookup(name, module)

    def write_memory(self, address, data):
        with open(f"/proc/{self._pid}/mem", "wb", buffering=0) as memory:
            os.pwrite(memory.fileno(), data, address)


def open_space(pid, module=None):
    library = gompd.Library(products.LIBOMPD)
    library.call("gompd_set_tool_callbacks", None)
    return library.open(Process(pid), module)


def locate(pid, address):
    """The function that holds an address of the program's, and the text of its source line."""
    program, base = loaded_files(pid)[0]
    function, place = run("addr2line", "-fe", program, hex(address - base)).stdout.splitlines()
    file, line = re.match(r"(.*):(\d+)", place).groups()
    return function, Path(file).read_text().splitlines()[int(line) - 1]
