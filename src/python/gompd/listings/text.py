"""Small pieces of output."""

from __future__ import annotations

import itertools
import os
import re
from typing import Iterable, Sequence

MAX_NAME = 60  # a longer C++ name loses its template arguments, as in ompstack's text
MAX_SCANNED = 1 << 16  # they can run to megabytes

# An operator's name is matched whole, since its "<" or ">" is no bracket.
_BRACKETS = re.compile(r"(\boperator(?:<=>|<<?=?|>>?=?|->)|[<>])")
_PARAMETERS = re.compile(r"\((?:[^()]|\([^()]*\))*\)( const)?$")


def printable(text: str, encoding: str = "utf-8") -> str:
    """Spells out control characters, since names come from the target, and also the bytes that
    are no text in the terminal's `encoding`."""
    if not text.isascii():
        text = text.encode("utf-8", "surrogateescape").decode(encoding, "backslashreplace")
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def table(rows: Sequence[Sequence[str]], encoding: str = "utf-8") -> list[str]:
    """Aligns columns.  The first row is the heading, and a column with nothing below it goes."""
    columns = [[printable(cell, encoding) for cell in column] for column in zip(*rows)
               if any(column[1:])]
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


def short_name(name: str) -> str:
    """A function's name without its parameters."""
    if len(name) > MAX_NAME:
        depth, kept = 0, ""
        for piece in _BRACKETS.split(name[:MAX_SCANNED]):
            kept += "" if depth else "<...>" if piece == "<" else piece
            depth = max(0, depth + (piece == "<") - (piece == ">"))
        name = kept
    return _PARAMETERS.sub("", name)


def place(function: str | None, file: str | None, line: int | None) -> str:
    """Such as "solve at hang.c:20"."""
    source = f"{os.path.basename(file)}:{line}" if file and line else ""
    return " at ".join(filter(None, (short_name(function or ""), source)))
