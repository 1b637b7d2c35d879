"""Names for places in the code."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import gdb

from .modules import Modules, output_of

_OUTLINED = re.compile(r"(.+?)\._omp_fn\.\d+")
_FORTRAN_MODULE = re.compile(r"__(\w+)_MOD_(\w+)")
_PARAMETERS = re.compile(r"\((?:[^()]|\([^()]*\))*\)( const)?$")


class Place(NamedTuple):
    function: str
    file: str | None
    line: int

    def __str__(self) -> str:
        return f"{self.function} at {self.source}" if self.file else self.function

    @property
    def source(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}" if self.file else ""


def functions_at(pc: int) -> list[gdb.Symbol]:
    """The innermost inlined function first, and the real one last."""
    functions = []
    try:
        block = gdb.current_progspace().block_for_pc(pc)
    except RuntimeError:
        return []
    while block is not None:
        if block.function is not None:
            functions.append(block.function)
            if _is_real(block):
                break
        block = block.superblock
    return functions


def _is_real(block: gdb.Block) -> bool:
    """GDB nests the block of an outlined or contained function in its host's, like an inlined
    one's.  Only an inlined one also lies within the host's addresses."""
    outer = block.superblock
    while outer is not None and outer.function is None:
        outer = outer.superblock
    return (outer is None or bool(_OUTLINED.search(block.function.name))
            or not outer.start <= block.start < outer.end)


def demangled(name: str) -> str:
    """Without a C++ function's parameters."""
    fortran = _FORTRAN_MODULE.fullmatch(name)
    if fortran:
        return f"{fortran[1]}::{fortran[2]}"
    if name.startswith("_Z") and name.isprintable():
        try:
            return _PARAMETERS.sub("", output_of(f"demangle -l c++ -- {name}").strip())
        except gdb.error:
            pass
    return name


class Places:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._places: dict[int, Place] = {}
        self._owners: dict[str, str] = {}

    def body_at(self, pc: int) -> str | None:
        """The symbol of the outlined function that holds `pc`, without a clone's suffix."""
        symbol = self._modules.symbol_at(pc)
        match = _OUTLINED.match(symbol.name) if symbol else None
        return match[0] if match else None

    def owner_of(self, body: str) -> str:
        """The function whose source contains an outlined one."""
        if body not in self._owners:
            name = body.partition("._omp_fn.")[0]
            # Only the debug information knows what "MAIN__" or "step_" is called in Fortran.
            entry = self._modules.lookup(name) if re.fullmatch(r"\w+_", name) else None
            known = functions_at(entry) if entry else []
            self._owners[body] = known[-1].name if known else demangled(name)
        return self._owners[body]

    def at(self, pc: int) -> Place:
        if pc not in self._places:
            line = gdb.current_progspace().find_pc_line(pc)
            file = line.symtab.filename if line.symtab and line.line else None
            self._places[pc] = Place(self._function(pc), file, line.line)
        return self._places[pc]

    def of_call(self, return_address: int) -> Place:
        return self.at(return_address - 1)

    def of_body(self, entry: int) -> Place:
        """The function that contains a construct, and the line of its directive."""
        place, body = self.at(entry), self.body_at(entry)
        first = first_line(entry)
        place = place._replace(file=first[0], line=first[1]) if first else place
        return place._replace(function=self.owner_of(body)) if body else place

    def _function(self, pc: int) -> str:
        functions, body = functions_at(pc), self.body_at(pc)
        if body and len(functions) <= 1:
            return self.owner_of(body)
        if functions:
            return _PARAMETERS.sub("", functions[0].print_name)
        symbol, module = self._modules.symbol_at(pc), self._modules.at(pc)
        if symbol and symbol.name:
            return demangled(symbol.name)
        return f"{module.name}+{pc - module.start:#x}" if module else f"{pc:#x}"


def _rows(entry: int) -> tuple[str, list[gdb.LineTableEntry]]:
    """The file of the function at `entry`, and its line table."""
    functions = functions_at(entry)
    symtab = functions[-1].symtab if functions else None
    if symtab is None:
        return "", []
    return symtab.filename, [row for row in symtab.linetable() or () if row.line]


def first_line(entry: int) -> tuple[str, int] | None:
    """Of a function.  Optimized code has several lines at its entry, and GDB gives the last."""
    file, rows = _rows(entry)
    return next(((file, row.line) for row in rows if row.pc == entry), None)


def is_in_set_up(entry: int, pc: int) -> bool:
    """Whether an outlined body has run nothing but its set-up, which has the directive's line."""
    return len({row.line for row in _rows(entry)[1] if entry <= row.pc <= pc}) == 1
