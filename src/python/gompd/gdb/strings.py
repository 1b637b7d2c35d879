"""Text on its way out of GDB and into it.

Paths and names are bytes, which GDB decodes strictly: a Latin-1 path is an error, and under
LC_ALL=C so is any that is not ASCII.  Here they become what os.fsdecode makes of them.
"""

from __future__ import annotations

import os
import re
from typing import Any, Callable, Iterable

import gdb

from ..listings.text import printable


def decoded(get: Callable[[], Any], encoding: str = "utf-8") -> Any:
    """The string, or None, that GDB makes in `get` with that encoding."""
    try:
        text = get()
    except UnicodeDecodeError as error:
        return os.fsdecode(error.object)
    return text if text is None or text.isascii() else os.fsdecode(text.encode(encoding))


def host_string(get: Callable[[], Any]) -> Any:
    """GDB decodes paths and settings by its host charset, and the rest as UTF-8."""
    return decoded(get, gdb.host_charset())


def path_of(file: gdb.Objfile | gdb.Symtab | gdb.Progspace) -> str:
    return host_string(lambda: file.filename) or ""


def output_of(command: str) -> str:
    if not command.isascii():  # only "eval" can put any byte into a command
        data = os.fsencode(command)
        template = re.sub(rb"[\x80-\xff]", b"%c", re.sub(rb'["\\]', rb"\\\g<0>", data)
                          .replace(b"%", b"%%")).decode()
        command = f'eval "{template}"' + "".join(f", {byte:#x}" for byte in data if byte > 0x7f)
    return str(decoded(lambda: gdb.execute(command, to_string=True)))


def quietly(command: str) -> str:
    """For a command that stops or selects: GDB's notices of that bypass `to_string`."""
    return output_of(f"with suppress-cli-notifications on -- {command}")


def encoding() -> str:
    """GDB writes Python's text as UTF-8, so any other terminal gets ASCII."""
    return "utf-8" if gdb.host_charset().upper() == "UTF-8" else "ascii"


def shown(text: str) -> str:
    return printable(text, encoding())


def write(lines: Iterable[str]) -> None:
    gdb.write("".join(f"{shown(line)}\n" for line in lines))


def warn(sentence: str) -> None:
    gdb.write(f"warning: {shown(sentence)}\n", gdb.STDERR)
