"""One exception for each failing ompd_rc_t."""

from __future__ import annotations


class Error(Exception):
    """An OMPD call failed.  `code` is its ompd_rc_t."""

    code = 4
    meaning = "the runtime's data is damaged or is being changed"

    def __str__(self) -> str:
        return super().__str__() or self.meaning


class Unavailable(Error):
    code = 1
    meaning = "there is none, or it cannot be known"


class StaleHandle(Error):
    code = 2
    meaning = "what the handle stood for has ended, or the handle is closed"


class BadInput(Error):
    code = 3
    meaning = "an argument is not valid"


class Unsupported(Error):
    code = 5
    meaning = "this is not supported"


class NeedsStateTracking(Error):
    code = 6
    meaning = "this needs the thread's registers or the agent"


class Incompatible(Error):
    code = 7
    meaning = "the runtime or the value is not of a kind that can be read"


class ReadError(Error):
    code = 8
    meaning = "the target's memory cannot be read"


class WriteError(Error):
    code = 9
    meaning = "the target's memory cannot be written"


class NoMemory(Error):
    code = 10
    meaning = "there is not enough memory"


class Incomplete(Error):
    """`partial` holds what could be had: the items reached, or the first value of a list."""

    code = 11
    meaning = "only part of the answer could be had"
    partial: object = None


class CallbackError(Error):
    code = 12
    meaning = "the debugger could not serve a request"


class IncompatibleHandle(Error):
    code = 13
    meaning = "the handle is of the wrong kind"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def error_for(code: int, function: str) -> Error:
    """The exception for `function` having returned `code`."""
    kind = _BY_CODE.get(code, Error)
    error = kind(f"{function}: {kind.meaning}")
    error.code = code
    return error
