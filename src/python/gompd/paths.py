"""Finds the shared objects that came with this package, also after the installation has moved."""

from __future__ import annotations

import os

from .errors import Unavailable

_PACKAGE = os.path.dirname(os.path.realpath(__file__))


def _find(name: str, subdirectory: str = "") -> str:
    # The build writes this file: where the package and the libraries were meant to be installed.
    with open(os.path.join(_PACKAGE, "configured.txt"), "rb") as file:
        package, libdir = map(os.fsdecode, file.read().splitlines())
    build_tree = os.path.join(_PACKAGE, "../../.libs")
    moved = os.path.join(_PACKAGE, os.path.relpath(libdir, package), subdirectory)
    for directory in (build_tree, moved, os.path.join(libdir, subdirectory)):
        path = os.path.normpath(os.path.join(directory, name))
        if os.path.exists(path):
            return path
    raise Unavailable(f"{name} is missing from {os.path.normpath(moved)}: install gompd again")


def libompd() -> str:
    return _find("libompd.so.1")


def agent() -> str:
    return _find("libgompd-agent.so")


def inspect() -> str:
    return _find("libgompd-inspect.so", "gompd")
