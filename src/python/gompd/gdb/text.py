"""Small pieces of output."""

from __future__ import annotations

import itertools
from typing import Iterable, Sequence

import gdb


def printable(text: str) -> str:
    """Spells out control characters, since names come from the target."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def write(lines: Iterable[str]) -> None:
    encoding = gdb.host_charset()
    text = "".join(f"{printable(line)}\n" for line in lines)
    gdb.write(text.encode(encoding, "backslashreplace").decode(encoding))


def warn(sentence: str) -> None:
    gdb.write(f"warning: {printable(sentence)}\n", gdb.STDERR)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligns columns.  The first row is the heading, and a column with nothing below it goes."""
    columns = [column for column in zip(*rows) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns)]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def ranges(numbers: Iterable[int]) -> str:
    """Such as "0-2,5,6"."""
    parts: list[str] = []
    for _, pairs in itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return ",".join(parts)
