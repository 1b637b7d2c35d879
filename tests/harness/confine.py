"""Confines the programs that a test starts to some of the CPUs."""

import contextlib
import os

from .commands import Unavailable


@contextlib.contextmanager
def on_cpus(count):
    """What is started within may use only that many CPUs."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < count:
        raise Unavailable(f"this needs {count} CPUs, and the tests may use {len(allowed)}")
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
