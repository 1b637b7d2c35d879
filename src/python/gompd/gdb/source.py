"""Functions and source lines, from GDB's blocks and line tables."""

from __future__ import annotations

import contextlib
import re

import gdb

from ..listings.text import place
from ..target import Location
from .modules import Modules
from .strings import decoded, host_string, output_of

OUTLINED = "._omp_fn."

_FORTRAN_MODULE = re.compile(r"__(\w+)_MOD_(\w+)")


def functions_at(pc: int) -> list[gdb.Symbol]:
    """The innermost inlined function first, and the real one last."""
    functions, block = [], None
    with contextlib.suppress(RuntimeError):
        block = gdb.current_progspace().block_for_pc(pc)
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
    return (outer is None or not outer.start <= block.start < outer.end
            or OUTLINED in _name(block.function))


def _name(function: gdb.Symbol) -> str:
    """Mangled if it is C++'s, since the report demangles within limits."""
    mangled = decoded(lambda: function.linkage_name)
    return str(mangled if mangled.startswith("_Z") else decoded(lambda: function.print_name))


def rows(pc: int) -> list[gdb.LineTableEntry]:
    """The line table of the file that has the function at `pc`."""
    functions = functions_at(pc)
    table = functions[-1].symtab.linetable() if functions else None
    if table is None:
        return []
    try:
        # A unit that link-time optimization made has no lines, and GDB 13 crashes iterating them.
        table.has_line(0)
    except RuntimeError:
        return []
    return [row for row in table if row.line]


def first_line(entry: int) -> int | None:
    """Of a function.  Optimized code has several lines at its entry, and GDB gives the last."""
    return next((row.line for row in rows(entry) if row.pc == entry), None)


def locations(modules: Modules, pc: int) -> list[Location]:
    functions, symbol = functions_at(pc), modules.symbol_at(pc)
    here = gdb.current_progspace().find_pc_line(pc)
    # GDB gives an inlined function's symbol the place of its call.
    sources = [(here.symtab, here.line), *((each.symtab, each.line) for each in functions[:-1])]
    if symbol is not None and symbol.start == pc and rows(pc):
        sources[-1] = functions[-1].symtab, first_line(pc) or sources[-1][1]
    return [Location(_name(function), host_string(file.fullname) if file else None, line)
            for function, (file, line) in zip(functions, sources)]


def demangled(name: str) -> str:
    fortran = _FORTRAN_MODULE.fullmatch(name)
    if name.startswith("_Z") and name.isprintable():
        with contextlib.suppress(gdb.error):
            return output_of(f"demangle -l c++ -- {name}").strip()
    return f"{fortran[1]}::{fortran[2]}" if fortran else name


def construct_at(modules: Modules, entry: int) -> str:
    """The function that contains a construct, and its line; for one that no report has yet."""
    symbol = modules.symbol_at(entry)
    owner = symbol.name.partition(OUTLINED)[0] if symbol and symbol.name else hex(entry)
    # Only the debug information knows what "MAIN__" or "step_" is called in Fortran.
    known = functions_at(modules.lookup(owner) or 0) if owner.endswith("_") else []
    _, file, line = (locations(modules, entry) or [Location(None, None, 0)])[-1]
    return place(demangled(_name(known[-1]) if known else owner), file, line)
