"""gompd inside GDB.  These functions are for scripts; the modules here are the plugin's own."""

from __future__ import annotations

import gdb

from ..errors import Unavailable
from ..handles import AddressSpace, Thread
from ..host import Report
from .look import looking
from .process import selected_process
from .target import InferiorTarget

__all__ = ["gdb_thread", "report", "runtime", "runtimes", "selected_thread"]


def runtimes() -> list[AddressSpace]:
    """Each copy of libgomp in the selected inferior; the same objects until a library is loaded."""
    return [found.space for found in selected_process().runtimes()]


def runtime() -> AddressSpace:
    """The first, and usually the only one."""
    return runtimes()[0]


def selected_thread() -> Thread:
    """Unavailable if GDB's selected thread is not an OpenMP thread."""
    with looking() as look:
        return look.selected_handle()


def report() -> Report:
    """What ompstack would say of the selected inferior."""
    with looking() as look:
        return look.read(0)


def gdb_thread(thread: Thread) -> gdb.InferiorThread:
    target = thread.space.target
    if isinstance(target, InferiorTarget):
        with target.serving():
            if thread.id in target.stacks.threads:
                return target.stacks.threads[thread.id]
    raise Unavailable(f"GDB knows no thread with LWP {thread.id}")
