"""A loaded libompd.so."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref
from typing import Any

from . import abi, callbacks, guard, paths
from .enums import Event
from .errors import Incompatible, Unavailable, Unsupported, error_for
from .handles import AddressSpace
from .records import EntryPoint, WaitInfo
from .target import Target


class Library:
    """An initialized OMPD library: by default the one that came with this package.

    Any number of these can share one file, since all use the same callback tables.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = os.fspath(path or paths.libompd())
        self._dll = ctypes.CDLL(self.path)
        self._functions: dict[str, Any] = {}
        self.call("ompd_initialize", abi.API_VERSION, byref(callbacks.STANDARD))
        self.call("gompd_set_tool_callbacks", byref(callbacks.EXTENSION))

    def call(self, name: str, *arguments: object) -> None:
        """Calls a C function, and raises the exception for any code but ompd_rc_ok."""
        function = self._functions.get(name)
        if function is None:
            try:
                # It keeps the interpreter lock, which each callback would have to take back.
                function = ctypes.PYFUNCTYPE(ctypes.c_int, *abi.FUNCTIONS[name])((name, self._dll))
            except AttributeError:
                raise Unsupported(f"{self.path} has no {name}") from None
            self._functions[name] = function
        code = guard.call(function, *arguments)
        if code != guard.OK:
            raise error_for(code, name)

    @property
    def api_version(self) -> int:
        version = ctypes.c_int64()
        self.call("ompd_get_api_version", byref(version))
        return version.value

    @property
    def version(self) -> str:
        text = ctypes.c_char_p()
        self.call("ompd_get_version_string", byref(text))
        return os.fsdecode(text.value or b"")

    def event_name(self, event: Event) -> str:
        name = ctypes.c_char_p()
        self.call("gompd_get_event_name", event, byref(name))
        return os.fsdecode(name.value or b"")

    def entry_points(self) -> list[EntryPoint]:
        """The functions of libgomp that are given an outlined body to run."""
        entries: list[EntryPoint] = []
        while True:
            struct = EntryPoint.blank()
            try:
                self.call("gompd_get_entry_point", len(entries), byref(struct))
            except Unavailable:
                return entries
            entries.append(EntryPoint.from_struct(struct))

    def open(self, target: Target, module: str | None = None) -> AddressSpace:
        """The target's first libgomp, or the copy in `module`.  Incompatible says why not."""
        context, handle = callbacks.context_of(target), ctypes.c_void_p()
        name = None if module is None else os.fsencode(module)
        with target.serving():
            try:
                if name is None:
                    self.call("ompd_process_initialize", context, byref(handle))
                else:
                    self.call("gompd_process_initialize_module", context, name, byref(handle))
            except Incompatible:
                raise Incompatible(self._explain(context, name)) from None
        return AddressSpace(self, target, handle)

    def futex_wait(self, target: Target, lwp: int) -> WaitInfo:
        """For a target that has no libgomp.  It needs the target's `architecture`."""
        struct = WaitInfo.blank()
        with target.serving():
            self.call("gompd_get_futex_wait", callbacks.context_of(target),
                      target.architecture.encode(), lwp, byref(struct))
        return WaitInfo.from_struct(struct)

    def _explain(self, context: int, module: bytes | None) -> str:
        sentence = ctypes.c_void_p()
        try:
            self.call("gompd_explain_incompatible", context, module, byref(sentence))
        except Unavailable:
            return Incompatible.meaning
        return callbacks.take_string(sentence)

    def finalize(self) -> None:
        """Ends every use of this file in the process, until the next Library initializes it."""
        self.call("ompd_finalize")
