"""What the commands share."""

from __future__ import annotations

from typing import ClassVar, Iterable

import gdb

from ...errors import Error
from ..strings import shown


class Command(gdb.Command):
    """A subclass's docstring is its help, and the line that starts with "Usage:" its usage."""

    name: str
    category: ClassVar[int] = gdb.COMMAND_STATUS
    repeats: ClassVar[bool] = False  # on an empty line

    def __init__(self) -> None:
        super().__init__(self.name, self.category)

    def run(self, argument: str) -> None:
        raise NotImplementedError

    def choices(self, before: list[str]) -> Iterable[str]:
        """The words that may follow those `before`."""
        return ()

    @property
    def usage(self) -> str:
        return (self.__doc__ or "").partition("Usage: ")[2].partition("\n")[0]

    def misused(self, problem: str = "") -> Error:
        return Error(f"{problem}  Usage: {self.usage}".strip())

    def number(self, argument: str) -> int:
        """A number, or a convenience variable that holds one."""
        value = gdb.convenience_variable(argument[1:]) if argument[:1] == "$" else argument
        try:
            return int(value)
        except (TypeError, ValueError, gdb.error):
            raise self.misused(f'"{argument}" is not a number.' if argument else "") from None

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not self.repeats:
            self.dont_repeat()
        try:
            if argument.strip() and self.usage == self.name:
                raise self.misused(f'"{self.name}" takes no argument.')
            self.run(argument.strip())
        except (Error, gdb.error) as error:
            raise gdb.GdbError("\n".join(map(shown, str(error).splitlines()))) from None
        except KeyboardInterrupt:
            raise gdb.GdbError("Interrupted.") from None

    def complete(self, text: str, word: str | None) -> object:
        *before, last = text.split(" ")
        try:
            choices = list(self.choices([each for each in before if each]))
        except (Error, gdb.error):
            choices = []
        # GDB replaces only `word`, which starts after the last hyphen.
        skipped = len(last) - len(word or "")
        return [choice[skipped:] for choice in choices if choice.startswith(last)]


class Prefix(gdb.Command):
    def __init__(self, name: str, category: int, text: str) -> None:
        self.__doc__ = text
        self._name = name
        super().__init__(name, category, gdb.COMPLETE_NONE, True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if argument.strip():
            raise gdb.GdbError(f'Undefined {self._name} command: "{argument.split()[0]}".  '
                               f'Try "help {self._name}".')
        gdb.execute(f"help {self._name}")
