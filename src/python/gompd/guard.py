"""Keeps Python's exceptions out of C.

An exception that leaves a ctypes callback is printed, and C is handed garbage.  So a callback
keeps its exception for the caller of the C function, and SIGINT is held back meanwhile: Python
would raise KeyboardInterrupt on entering the callback, before any `try`.
"""

from __future__ import annotations

import contextlib
import signal
import threading
import time
from typing import Any, Callable, Iterator

from .errors import CallbackError, Error

OK = 0
INTERRUPT_SECONDS = 0.02  # between looks for a delayed Ctrl-C


class _State(threading.local):
    holding = False
    next_check = 0.0
    failure: BaseException | None = None


_state = _State()


@contextlib.contextmanager
def interrupts_held() -> Iterator[None]:
    """Delays Ctrl-C until a callback can report it, or the end of the block."""
    if _state.holding:
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        _state.holding = True
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT,))
        yield
    finally:
        _state.holding = False
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _check_interrupt() -> None:
    """Lets a delayed Ctrl-C take effect here."""
    _state.next_check = time.monotonic() + INTERRUPT_SECONDS
    if _state.holding and signal.sigpending():
        try:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGINT,))
        finally:
            signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT,))


def call(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a C function that may call back, and raises what a callback raised."""
    if not _state.holding:
        with interrupts_held():
            return call(function, *arguments)
    outer, _state.failure = _state.failure, None
    result = function(*arguments)
    failure, _state.failure = _state.failure, outer
    if failure is not None:
        raise failure
    return result


def callback(function: Callable[..., int | None],
             expected: type[Error] | tuple[()] = Error) -> Callable[..., int]:
    """Makes `function` safe for C to call.  An `expected` exception becomes its return code."""

    def guarded(*arguments: object) -> int:
        if _state.failure is not None:
            return CallbackError.code
        try:
            if time.monotonic() >= _state.next_check:
                _check_interrupt()
            return function(*arguments) or OK
        except expected as error:
            return error.code
        except BaseException as failure:
            _state.failure = failure
            return CallbackError.code

    return guarded
