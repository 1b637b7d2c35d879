"""Gives ompstack's verdict."""

from __future__ import annotations

import re

import gdb

from ..diagnosis import diagnose
from ..look import looking
from ..stacks import thread_id
from ..text import write
from .base import Command

MAX_LEGEND = 16  # threads whose ids are spelled out


class Why(Command):
    """Say why the program hangs or crashed, or that OpenMP is not why.
Usage: omp why

This is ompstack's verdict, with its findings and their remedies."""

    name = "omp why"

    def run(self, argument: str) -> None:
        self.no_argument(argument)
        with looking() as look:
            text = diagnose(look)
            threads = look.stacks.threads
        gdb.write(text)
        named = sorted({int(word) for word in re.findall(r"\b\d+\b", text.partition("\n")[2])}
                       & set(threads)) if "LWP" in text else []
        if named:
            pairs = (f"LWP {lwp} is thread {thread_id(threads[lwp])}" for lwp in named[:MAX_LEGEND])
            more = '; "info threads" has the rest' if len(named) > MAX_LEGEND else ""
            write(["", f"In GDB, {', '.join(pairs)}{more}."])
