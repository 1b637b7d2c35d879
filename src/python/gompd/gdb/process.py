"""Finds and opens the copies of libgomp in the selected inferior."""

from __future__ import annotations

import re
from typing import NamedTuple

import gdb

from ..callbacks import found
from ..errors import Incompatible, Unavailable
from ..handles import AddressSpace
from ..library import Library
from ..target import LIBGOMP_MARKER
from .loading import choose_library
from .modules import Module, Modules
from .strings import output_of
from .target import InferiorTarget

STATIC_MARKER = "gomp_global_icv"
LLVM_MARKER = "__kmpc_fork_call"
AGENT_MARKER = "gompd_bp_thread_begin"


class Runtime(NamedTuple):
    space: AddressSpace
    module: Module


class Process:
    """Keeps only what cannot change while the same files stay loaded."""

    def __init__(self) -> None:
        self.target = InferiorTarget()
        self._opened_with: tuple[Modules, Library] | None = None
        self._runtimes: list[Runtime] = []

    def runtimes(self) -> list[Runtime]:
        """At least one; else the exception's text says why there is none."""
        with self.target.serving():
            key = self.target.modules, choose_library(self.target)
            if key != self._opened_with:
                self._runtimes = self._open_all(key[1])
                self._opened_with = key
            return self._runtimes

    def has_only_other_runtime(self) -> bool:
        with self.target.serving():
            modules = self.target.modules
            return bool(modules.defining(LLVM_MARKER)) and not modules.defining(LIBGOMP_MARKER)

    def _open_all(self, library: Library) -> list[Runtime]:
        runtimes, refusals, modules = [], [], self.target.modules
        libc = [each for each in modules.all if re.match(r"lib(c|pthread)[.-]", each.name)]
        for module in modules.defining(LIBGOMP_MARKER):
            for file in (module, *libc):
                if file.matches_memory() is False:
                    raise Incompatible(f"GDB's copy of {file.name} is not the one that the process "
                                       'loaded.  Show it the right one with "set sysroot".')
            try:
                runtimes.append(Runtime(library.open(self.target, module.path), module))
            except Incompatible as refusal:
                refusals.append(f"{module.path}: {refusal}")
        if refusals and not runtimes:
            raise Incompatible("  ".join(refusals))
        return runtimes or [self._open_unmarked(library)]

    def _open_unmarked(self, library: Library) -> Runtime:
        """A static link may have dropped the marker.  Otherwise this says what is missing."""
        unread = re.search(r"\sNo\s+(.*libgomp.*)", output_of("info sharedlibrary"))
        if unread:
            raise Incompatible(f'GDB has not read {unread[1]}.  Show it the file with "set sysroot"'
                               ' or "set solib-search-path", or load it with "sharedlibrary".')
        modules = self.target.modules
        dynamic = any(module.name.startswith("ld") for module in modules.all[1:])
        if dynamic and not modules.defining(LLVM_MARKER) and not modules.lookup(STATIC_MARKER):
            raise Unavailable("The program has not loaded libgomp: it does not use OpenMP, or not "
                              "yet.")
        space = library.open(self.target)
        return Runtime(space, found(modules.at(space.info().address)))


_processes: dict[int, Process] = {}


def has_process() -> bool:
    inferior = gdb.selected_inferior()
    return bool(inferior.pid and inferior.threads())


def selected_process() -> Process:
    if not has_process():
        raise Unavailable('There is no process: use "run", "attach" or "core-file" first.')
    for number in [number for number, old in _processes.items() if not old.target.is_valid()]:
        del _processes[number]
    number = gdb.selected_inferior().num
    if number not in _processes:
        _processes[number] = Process()
    _processes[number].target.update_modules()
    return _processes[number]
