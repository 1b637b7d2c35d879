"""Gives ompstack's verdict."""

from __future__ import annotations

import re
from typing import Iterator

import gdb

from ..diagnosis import diagnose
from ..look import Look, looking
from ..stacks import thread_id
from ..text import write
from .base import Command

MAX_LEGEND = 16  # threads whose ids are spelled out


def _notes(look: Look, findings: str) -> Iterator[str]:
    """What ompstack's words mean in GDB."""
    if re.search(r"[Tt]hreads? \d", findings):
        yield 'Thread numbers here are OpenMP\'s: "info omp threads" pairs them with GDB\'s ids.'
    threads = look.stacks.threads
    named = sorted(set(map(int, re.findall(r"\b\d+\b", findings))) & set(threads))
    if named and "LWP" in findings:
        pairs = (f"LWP {lwp} is thread {thread_id(threads[lwp])}" for lwp in named[:MAX_LEGEND])
        more = '; "info threads" has the rest' if len(named) > MAX_LEGEND else ""
        yield f"In GDB, {', '.join(pairs)}{more}."
    if re.search(r"ompstack\s+run", findings):
        yield 'In GDB, "set omp agent on" and "run" load the agent, as `ompstack run` does.'


class Why(Command):
    """Say why the program hangs or crashed, or that OpenMP is not why.
Usage: omp why

This is ompstack's verdict, with its findings and their remedies."""

    name = "omp why"

    def run(self, argument: str) -> None:
        self.no_argument(argument)
        with looking() as look:
            text = diagnose(look)
            notes = list(_notes(look, text.partition("\n")[2]))
        gdb.write(text)
        write([""] + notes if notes else [])
