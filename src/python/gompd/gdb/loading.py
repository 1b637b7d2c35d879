"""Chooses the OMPD library.  A path that the target names is code from the target."""

from __future__ import annotations

import fnmatch
import functools
import os
from pathlib import PurePath

import gdb

from .. import paths
from ..callbacks import read_string
from ..errors import Error, ReadError
from ..library import Library
from .strings import host_string, warn
from .target import InferiorTarget

MAX_LOCATIONS = 16
PATH_MAX = 4096


@functools.lru_cache(maxsize=None)
def _load(path: str) -> Library:
    return Library(path)


def own_library() -> Library:
    try:
        return _load(os.path.realpath(paths.libompd()))
    except OSError as error:
        raise Error(f"gompd's library cannot be loaded: {error}.") from None


def _setting(name: str) -> str:
    return str(host_string(lambda: gdb.parameter(name)))


def _safe_directories() -> list[str]:
    directories = []
    for entry in _setting("auto-load safe-path").split(os.pathsep):
        entry = entry.replace("$datadir", _setting("data-directory"))
        for debug in _setting("debug-file-directory").split(os.pathsep):
            if debug or "$debugdir" not in entry:
                directory = os.path.expanduser(entry.replace("$debugdir", debug)) or "/"
                directories += [directory, os.path.realpath(directory)]
    return directories


def is_safe(path: str) -> bool:
    """Whether the auto-load safe path covers a real path.  Its entries may be patterns."""
    parts = PurePath(path).parts
    patterns = (PurePath(directory).parts for directory in _safe_directories())
    return any(0 < len(pattern) <= len(parts) and all(map(fnmatch.fnmatchcase, parts, pattern))
               for pattern in patterns)


def _named_paths(target: InferiorTarget) -> list[str]:
    def pointer(address: int) -> int:
        return int.from_bytes(target.read_memory(address, target.pointer_size), target.byte_order)

    names = []
    symbol = target.lookup_symbol("ompd_dll_locations", None)
    try:
        vector = pointer(symbol) if symbol else 0
        for index in range(MAX_LOCATIONS if vector else 0):
            address = pointer(vector + index * target.pointer_size)
            if not address:
                break
            names.append(os.fsdecode(read_string(target, address, PATH_MAX).rstrip(b"\0")))
    except ReadError:
        pass  # the names before the damage are still good
    return names


@functools.lru_cache(maxsize=None)
def _pass_over(reason: str) -> None:
    warn(f"{reason}  Using gompd's own library instead.")


def choose_library(target: InferiorTarget) -> Library:
    """The first usable one in ompd_dll_locations, or else our own."""
    own = own_library()
    for name in _named_paths(target):
        if not os.path.isabs(name) or not os.path.isfile(name):
            continue  # it ran on another machine, say
        path = os.path.realpath(name)
        if os.path.samefile(path, own.path):
            break
        if not is_safe(path):
            _pass_over(f'The program names the OMPD library {path}, which your "auto-load '
                       'safe-path" does not allow.  If you trust it, use '
                       f'"add-auto-load-safe-path {path}".')
            continue
        try:
            return _load(path)
        except (OSError, Error) as error:
            _pass_over(f"The OMPD library that the program names cannot be used: {error}.")
    return own
