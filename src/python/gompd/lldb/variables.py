"""Names the variable at an address as the source spells it: "cells[1].lock"."""

from __future__ import annotations

import itertools
import os
from typing import Iterator

import lldb

from ..target import LOCK_TYPES, Symbol

MAX_FRAMES = 256  # of one thread, searched for a local variable
MAX_NAMESAKES = 64


def _name_within(value: lldb.SBValue, address: int) -> str | None:
    kind, offset = value.GetType(), address - value.GetLoadAddress()
    if not 0 <= offset < value.GetByteSize():
        return None
    plain = kind.GetCanonicalType()
    if kind.GetName() in LOCK_TYPES:  # a futex may lie anywhere within
        return str(value.path).lstrip(":")
    if not (plain.IsArrayType() or plain.GetNumberOfFields()):
        return None if offset else str(value.path).lstrip(":")
    if plain.IsArrayType():
        index = offset // max(1, plain.GetArrayElementType().GetByteSize())
        return _name_within(value.GetChildAtIndex(index), address)
    return next(filter(None, (_name_within(member, address) for member in value)), None)


def _candidates(target: lldb.SBTarget, symbol: Symbol | None,
                address: int) -> Iterator[lldb.SBValue]:
    if symbol:  # a function's static variable has a suffix, as in "lock.0"
        name = os.fsencode(symbol.name.partition(".")[0]).decode(errors="replace")
        yield from target.FindGlobalVariables(name, MAX_NAMESAKES)
        return
    for thread in target.GetProcess():
        frames = list(itertools.islice(thread, MAX_FRAMES))
        if frames and frames[0].GetSP() <= address < frames[-1].GetCFA():
            # Inner frames know it too, if it is shared; the outermost owns it.
            for frame in reversed(frames):
                yield from frame.GetVariables(True, True, False, True)


def variable_at(target: lldb.SBTarget, symbol: Symbol | None, address: int) -> str | None:
    return next(filter(None, (_name_within(value.GetNonSyntheticValue(), address)
                              for value in _candidates(target, symbol, address))), None)
