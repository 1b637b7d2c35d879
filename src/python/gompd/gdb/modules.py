"""The loaded files, with their minimal symbols and types.

GDB's Python API has no minimal symbols and no sections, so this reads the output of commands.
No answer comes from an expression, whose meaning would depend on the selected frame's language.
"""

from __future__ import annotations

import bisect
import collections
import contextlib
import functools
import os
import re
from typing import NamedTuple

import gdb

from ..errors import ReadError
from ..target import Symbol
from .strings import output_of, path_of

SMALL_MODULE = 4 << 20  # listing its symbols is quicker than asking GDB for one that is missing
HEADER_BYTES = 512  # the ELF header and the program headers, which give every segment's size

_FILE = re.compile(r"^\w+ file:\s+`(.*)', file type .*", re.MULTILINE)
_SECTION = re.compile(r"0x(\w+)->0x(\w+) at (\w+): (\S+) ALLOC(.*)")
_SYMBOL_AT = re.compile(r"(.+?)(?: \+ (\d+))? in section ")
# The linker's and the start-up files' labels have no size, so GDB extends them to the next symbol.
_LABELS = frozenset(("__bss_start", "_edata", "_end", "__data_start", "data_start", "__TMC_END__",
                     "__dso_handle", "_init", "_fini", "frame_dummy"))


def _definitions(table: str, name: str) -> list[int]:
    """A line is "[12] T 0x1f40 NAME section .text".  Capitals are global, and S is an import."""
    found = []
    for match in re.finditer(f" {re.escape(name)}(?:@+[A-Z]\\S*)? section ", table):
        kind, address = table[max(match.start() - 32, 0):match.start()].split()[-2:]
        if kind in "TDBGtdbg":
            found.append((kind.islower(), int(address, 16)))
    return list(dict.fromkeys(address for _, address in sorted(found)))


class _Section(NamedTuple):
    start: int
    end: int
    name: str
    flags: str
    file_offset: int


class Module:
    def __init__(self, objfiles: list[gdb.Objfile], listing: str) -> None:
        self.objfiles = objfiles  # itself, and then its separate debug files
        self.path = path_of(objfiles[0])
        self.name = os.path.basename(self.path)
        sections = [_Section(int(start, 16), int(end, 16), name, flags, int(offset, 16))
                    for start, end, offset, name, flags in _SECTION.findall(listing)
                    if name != ".tbss"]
        # After patchelf, as in a wheel, the first section may be pages after the header.
        first, last = min(sections), max(sections)
        self.start, self.end = first.start - first.file_offset, last.end
        self.read_only_end = min((each.start for each in sections if "READONLY" not in each.flags),
                                 default=self.start)
        self._build_id_end = next((each.end for each in sections if "gnu.build-id" in each.name),
                                  None)
        self.is_small = self.end - self.start < SMALL_MODULE
        self._tables: dict[gdb.Objfile, str] = {}

    def definitions(self, name: str, debug_files: bool = True) -> list[int]:
        """The addresses at which it defines `name`, in any version; global ones first."""
        for objfile in self.objfiles if debug_files else self.objfiles[:1]:
            if objfile not in self._tables:
                file = re.sub(r"""([\s'"\\])""", r"\\\1", path_of(objfile))
                self._tables[objfile] = output_of(f"maint print msymbols -objfile {file}")
            addresses = _definitions(self._tables[objfile], name)
            if addresses:
                return addresses
        return []

    def matches_memory(self) -> bool | None:
        """Whether the file that GDB has read is the one that was loaded, if that can be told."""
        try:
            if self._build_id_end and (expected := bytes.fromhex(self.objfiles[0].build_id or "")):
                return read_memory(self._build_id_end - len(expected), len(expected)) == expected
            with open(self.path, "rb") as file:
                return read_memory(self.start, HEADER_BYTES) == file.read(HEADER_BYTES)
        except (OSError, ReadError):
            return None

    @functools.cached_property
    def modified_ns(self) -> int:
        try:
            return os.stat(self.path).st_mtime_ns if self.matches_memory() else 0
        except OSError:
            return 0


def read_memory(address: int, size: int) -> bytes:
    try:
        return bytes(gdb.selected_inferior().read_memory(address, size)) if size else b""
    except gdb.MemoryError:
        raise ReadError() from None


def find_member(struct: gdb.Type, name: str) -> tuple[int, int] | None:
    """The offset and size of a member, which may lie in an unnamed struct or union."""
    if struct.code not in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return None
    for field in struct.fields():
        kind = field.type.strip_typedefs()
        if field.name == name:
            return None if field.bitsize else (field.bitpos // 8, kind.sizeof)
        inner = None if field.name else find_member(kind, name)
        if inner is not None:
            return field.bitpos // 8 + inner[0], inner[1]
    return None


class Modules:
    """The selected inferior's modules, in the order of loading.  Good until they change."""

    def __init__(self) -> None:
        _, *parts = _FILE.split(output_of("maint info sections -all-objects"))
        listings = dict(zip(parts[::2], parts[1::2]))
        families = collections.defaultdict(list)
        for objfile in sorted(gdb.objfiles(), key=lambda each: each.owner is not None):
            families[objfile.owner or objfile].append(objfile)
        self.all = [Module(family, listings[path_of(main)]) for main, family in families.items()
                    if _SECTION.search(listings.get(path_of(main), ""))]
        self._named = collections.defaultdict(list)
        for module in self.all:
            for name in {module.path, module.name}:
                self._named[name].append(module)
        self._by_address = sorted(self.all, key=lambda module: module.start)
        self._starts = [module.start for module in self._by_address]
        self.symbol_at = functools.lru_cache(maxsize=None)(self._symbol_at)
        self._candidates = functools.lru_cache(maxsize=None)(self._find_candidates)
        # Each report reads libgomp's code again, which is slow through gdbserver.
        self.read_code = functools.lru_cache(maxsize=4096)(read_memory)
        self.lookup = functools.lru_cache(maxsize=None)(self._lookup)

    def at(self, address: int) -> Module | None:
        index = bisect.bisect_right(self._starts, address) - 1
        module = self._by_address[index] if index >= 0 else None
        return module if module and address < module.end else None

    def type_in(self, address: int, name: str) -> gdb.Type | None:
        """As the module that holds `address` defines it."""
        for objfile in getattr(self.at(address), "objfiles", ()):
            for domain in (gdb.SYMBOL_STRUCT_DOMAIN, gdb.SYMBOL_VAR_DOMAIN):
                symbol = (objfile.lookup_static_symbol(name, domain)
                          or objfile.lookup_global_symbol(name, domain))
                if (symbol is not None and symbol.addr_class == gdb.SYMBOL_LOC_TYPEDEF
                        and symbol.type.strip_typedefs().sizeof):
                    return symbol.type.strip_typedefs()
        return None

    def _find_candidates(self, name: str) -> list[Module]:
        """The modules that may define `name`: this spares listing a large program's symbols."""
        with contextlib.suppress(gdb.error):  # it is no function
            homes = {self.at(place.pc) for place in gdb.decode_line(name)[1] or ()}
            return [module for module in self.all if module in homes]
        # Not "info address": a command that fails in a breakpoint's stop method ends GDB's wait.
        try:
            gdb.parse_and_eval(f"&{name}")
        except gdb.error as error:
            if str(error).startswith(f'No symbol "{name}"'):
                return []
        return self.all

    def _definitions(self, module: Module, name: str) -> list[int]:
        if not module.is_small and module not in self._candidates(name):
            return []
        # Listing a library's debug file, such as libc's, is slower than asking its index first.
        return module.definitions(name, debug_files=module is self.all[0] or any(
            each.lookup_static_symbol(name) or each.lookup_global_symbol(name)
            for each in module.objfiles[1:]))

    def _lookup(self, name: str, module_name: str = "") -> int | None:
        return next((address for module in self._named.get(module_name, self.all)
                     for address in self._definitions(module, name)), None)

    def defining(self, name: str) -> list[Module]:
        return [module for module in self.all if self._definitions(module, name)]

    def _symbol_at(self, address: int) -> Symbol | None:
        module = self.at(address)
        if module is None:
            return None
        match = _SYMBOL_AT.match(output_of(f"with print demangle off -- info symbol {address:#x}"))
        if match is None or match[1] in _LABELS:
            return Symbol(module.start, module.end)
        return Symbol(module.start, module.end, address - int(match[2] or 0), match[1])
