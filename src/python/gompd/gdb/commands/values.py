"""Prints an expression in every member of a team."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Iterator

import gdb

from ...errors import Error, Unavailable
from ...listings.text import ranges
from ..look import Look, looking
from ..stacks import Stacks, frame_at
from ..strings import output_of, path_of, write
from .base import Command

# A literal, a member, or in group 1 a name to look up.
_TOKEN = r'''"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:{}|\$|\d)\w*|([A-Za-z_]\w*(?:::\w+)*)'''
_C_TOKEN = re.compile(_TOKEN.format(r"(?:\.|->)\s*"))
_FORTRAN_TOKEN = re.compile(_TOKEN.format(r"%\s*|\.[A-Za-z]+\.(?!\w)"))
_OUT_OF_SCOPE = "<not in scope>"


class _CallStopped(Error):
    """A function that the expression called has stopped, and its frame stays selected."""


def _language() -> str:
    """The one in which GDB evaluates in the selected frame."""
    return str(re.findall(r'([\w+-]+)"', output_of("show language"))[0])


def _is_visible(symbol: gdb.Symbol | None, frame: gdb.Frame) -> bool:
    """GDB also finds what the frame's source cannot name: other files' static variables, such as
    libm's `e`, and whatever a library exports."""
    here = frame.function()
    if symbol is None or symbol.symtab is None or here is None:
        return False
    home = symbol.symtab.objfile
    return bool(home == here.symtab.objfile and (
        symbol.symtab.static_block().start == here.symtab.static_block().start
        or home.lookup_global_symbol(symbol.name)))


class _Names:
    """What the names of an expression stand for in one frame."""

    def __init__(self, frame: gdb.Frame, expression: str) -> None:
        frame.select()
        self.expression, self.language = expression, _language()
        self._token = _FORTRAN_TOKEN if self.language == "fortran" else _C_TOKEN
        self._variables: dict[str, gdb.Symbol] = {}
        self.needs_frame = False
        self.strangers = 0  # names that are not visible in this frame
        self.meaning: list[object] = [self.language]
        self.meaning += [self._look_up(frame, name) for name in self._token.findall(expression)
                         if name]

    def _look_up(self, frame: gdb.Frame, name: str) -> object:
        symbol, is_member = gdb.lookup_symbol(name)
        if is_member:
            self.needs_frame = True
            return str(frame.read_var("this").type)
        self.strangers += not _is_visible(symbol, frame)
        if symbol is None or symbol.symtab is None:
            return None
        local = symbol.needs_frame or symbol.is_constant and symbol.type.code != gdb.TYPE_CODE_ENUM
        if symbol.is_variable or symbol.is_argument:
            self._variables[name] = symbol
            # This fails for a variable of the function around an outlined one: GDB sees it in
            # scope, but it was not passed in.
            local = symbol.value(frame).address is None or local
            if symbol.needs_frame:
                gdb.parse_and_eval(name)  # in GDB 13 only this does
        self.needs_frame |= local
        # A private copy has the line of the original.
        return path_of(symbol.symtab), symbol.line, local

    @contextlib.contextmanager
    def without_scope(self) -> Iterator[str]:
        """The expression for any frame of the selected thread, with its variables by address."""
        pointers = {name: f"_gompd_{index}" for index, name in enumerate(self._variables)}
        try:
            for name, symbol in self._variables.items():
                gdb.set_convenience_variable(pointers[name], symbol.value().address)
            yield self._token.sub(
                lambda token: f"(*${pointers[token[1]]})" if token[1] in pointers else token[0],
                self.expression)
        finally:
            for pointer in pointers.values():
                gdb.set_convenience_variable(pointer, None)


def _frames(look: Look, region: Any, lwp: int, first: int = 0) -> Iterator[gdb.Frame]:
    """A member's frames of the program within `region`."""
    return look.program_frames(lwp, max(first, look.first_level(lwp, region)),
                               look.end_level(lwp, region))


def _qualified(owner: str | None, expression: str) -> str:
    """In a body outlined from a Fortran module's procedure, GDB misses the module's variables."""
    module = owner.rpartition("::")[0] if owner and _language() == "fortran" else ""

    def qualify(token: re.Match[str]) -> str:
        name = f"{module}::{token[0].lower()}"
        missed = token[1] and gdb.lookup_symbol(token[1])[0] is None
        return name if missed and gdb.lookup_symbol(name)[0] else token[0]

    return _FORTRAN_TOKEN.sub(qualify, expression) if module else expression


def _names_here(look: Look, region: Any, lwps: list[int], expression: str) -> _Names:
    """In the first frame that knows them best: from the selected one outwards, then in others."""
    failure: gdb.error | None = None
    best: _Names | None = None
    starts = [(look.selected_lwp or 0, look.selected_level())]
    for lwp, first in starts + [(lwp, 0) for lwp in lwps]:
        for frame in _frames(look, region, lwp, first):
            frame.select()
            try:
                spelled = _qualified(look.stack(lwp).owner(frame.pc()), expression)
                output_of(f"whatis {spelled}")
                names = _Names(frame, spelled)
            except gdb.error as error:
                if failure is None or str(failure).startswith("No symbol"):
                    failure = error  # the frame that knows the names has the more useful one
                continue
            if not names.strangers:
                return names
            best = names if best is None or names.strangers < best.strangers else best
    if best is None:
        raise failure or Unavailable("No member of the team is in the region's body.")
    return best


def _level_of(names: _Names, frames: Iterator[gdb.Frame]) -> int | None:
    """A member's innermost frame in which the names mean what they mean here."""
    for frame in frames:
        with contextlib.suppress(gdb.error):
            if _Names(frame, names.expression).meaning == names.meaning:
                return int(frame.level())
    return None


def _value_in(level: int | None, names: _Names, letters: str) -> str:
    frame = None if level is None else frame_at(level)
    try:
        if frame is not None:
            frame.select()
            return output_of(f"output{letters} {names.expression}")
        if names.needs_frame:
            return _OUT_OF_SCOPE
        with names.without_scope() as expression:
            return output_of(f"with language {names.language} -- output{letters} {expression}")
    except gdb.error as error:
        if "called from GDB" in str(error):
            raise _CallStopped(str(error)) from None
        return f"<error: {error}>"


class Print(Command):
    """Print an expression's value in every member of the team; equal values are grouped.
Usage: omp print[/FMT] EXPR

Each member's own private and threadprivate copies are used.  A name means what it means in the
selected frame, or else in the nearest frame that knows it.  A member that has no frame with those
variables shows <not in scope>.  A function in EXPR is called in each member, one at a time."""

    name = "omp print"
    category = gdb.COMMAND_DATA

    def complete(self, text: str, word: str | None) -> object:
        return gdb.COMPLETE_EXPRESSION

    def run(self, argument: str) -> None:
        letters = argument.split()[0] if argument.startswith("/") else ""
        expression = argument[len(letters):].strip()
        if not expression:
            raise self.misused()
        with looking() as look:
            region = look.selected_team()
            members = {lwp: number for number, lwp in enumerate(region.members) if lwp}
            names = _names_here(look, region, list(members), expression)
            levels = {lwp: _level_of(names, _frames(look, region, lwp)) for lwp in members}
        values: dict[str, list[int]] = {}
        stacks = Stacks(look.process.target.inferior)
        with contextlib.ExitStack() as undo:
            if not look.process.target.is_core:  # in C++ any operator may be a call
                undo.enter_context(gdb.with_parameter("scheduler-locking", "on"))
            try:
                for lwp, number in members.items():
                    stacks.select(lwp)
                    values.setdefault(_value_in(levels[lwp], names, letters), []).append(number)
            except (KeyboardInterrupt, gdb.error):  # but not _CallStopped
                stacks.restore()
                raise
            stacks.restore()
        labels = ["Num", *map(ranges, values.values())]
        width = max(map(len, labels))
        for label, value in zip(labels, (expression, *values)):
            write(f"{'' if index else label:{width}}  {line}"
                  for index, line in enumerate(value.splitlines() or [""]))
