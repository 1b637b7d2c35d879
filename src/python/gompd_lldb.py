"""OpenMP commands for LLDB.  Load them with `command script import` and this file's name, then
try `help omp`."""

import os
import sys

import lldb

_directory = os.path.join(os.path.dirname(os.path.realpath(__file__)), "python")


def __lldb_init_module(debugger: lldb.SBDebugger, session: dict) -> None:
    if _directory not in sys.path:
        sys.path.insert(0, _directory)
    import gompd.lldb.commands

    session["gompd"] = gompd  # LLDB finds a command's class by its name there
    gompd.lldb.commands.register(debugger)
