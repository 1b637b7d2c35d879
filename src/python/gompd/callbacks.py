"""The C callback tables, served by Targets.  A context is a key of `_targets`."""

from __future__ import annotations

import ctypes
import os
import sys
import weakref
from typing import Any, Callable, TypeVar

from . import abi, guard
from .errors import Error, Incomplete, NoMemory, StaleHandle, Unavailable, Unsupported
from .records import UNKNOWN
from .target import Target

T = TypeVar("T")

# A string is read in pieces that cannot cross into a page beyond its end.
STRING_PIECE = 256

libc = ctypes.CDLL(None)
libc.malloc.argtypes = (ctypes.c_size_t,)
libc.malloc.restype = ctypes.c_void_p
libc.free.argtypes = (ctypes.c_void_p,)
libc.free.restype = None

_targets: weakref.WeakValueDictionary[int, Target] = weakref.WeakValueDictionary()


def context_of(target: Target) -> int:
    _targets[id(target)] = target
    return id(target)


def take_string(pointer: ctypes.c_void_p) -> str:
    """The text of a string from alloc_memory, which is then freed."""
    text = os.fsdecode(ctypes.string_at(pointer))
    libc.free(pointer)
    return text


def found(value: T | None) -> T:
    if value is None:
        raise Unavailable()
    return value


def _target(context: int) -> Target:
    try:
        return _targets[context]
    except KeyError:
        raise StaleHandle() from None


def _alloc_memory(size: int, out: Any) -> int:
    out[0] = memory = libc.malloc(size or 1)
    return guard.OK if memory else NoMemory.code


def _free_memory(memory: int) -> int:
    libc.free(memory)
    return guard.OK


def _print_string(text: bytes, _category: int) -> None:
    sys.stderr.write(text.decode(errors="replace"))


def _sizeof_type(context: int, out: Any) -> None:
    pointer = _target(context).pointer_size
    out[0] = abi.ompd_device_type_sizes_t(1, 2, 4, pointer, 8, pointer)


def lookup_symbol(context: int, name: bytes, module: bytes | None) -> int | None:
    return _target(context).lookup_symbol(os.fsdecode(name),
                                          os.fsdecode(module) if module else None)


def _symbol_addr_lookup(context: int, _thread: int, name: bytes, out: Any,
                        module: bytes | None) -> None:
    address = lookup_symbol(context, name, module)
    if address is None:
        raise Error()  # the standard's code for a missing symbol
    out[0] = abi.ompd_address_t(0, address)


def _read(target: Target, address: int, size: int) -> bytes:
    data = target.read_memory(address, size)
    if len(data) != size:
        raise ValueError(f"read_memory gave {len(data)} bytes instead of {size}")
    return data


def read_into(context: int, address: int, size: int, buffer: int) -> None:
    ctypes.memmove(buffer, _read(_target(context), address, size), size)


def _read_memory(context: int, _thread: int, where: Any, size: int, buffer: int) -> None:
    read_into(context, where[0].address, size, buffer)


def _write_memory(context: int, _thread: int, where: Any, size: int, buffer: int) -> None:
    _target(context).write_memory(where[0].address, ctypes.string_at(buffer, size))


def read_string(target: Target, address: int, limit: int) -> bytes:
    """With its terminating zero, unless that is beyond `limit` bytes."""
    data = b""
    while len(data) < limit and 0 not in data:
        at = address + len(data)
        data += _read(target, at, min(limit - len(data), STRING_PIECE - at % STRING_PIECE))
    return b"".join(data.partition(b"\0")[:2])


def _read_string(context: int, _thread: int, where: Any, size: int, buffer: int) -> None:
    data = read_string(_target(context), where[0].address, size)
    ctypes.memmove(buffer, data, len(data))
    if not data.endswith(b"\0"):
        raise Incomplete()


def _convert(context: int, source: int, unit: int, count: int, out: int) -> None:
    if _target(context).byte_order == sys.byteorder:
        ctypes.memmove(out, source, unit * count)
        return
    data = ctypes.string_at(source, unit * count)
    swapped = b"".join(data[at:at + unit][::-1] for at in range(0, len(data), unit))
    ctypes.memmove(out, swapped, len(swapped))


def _get_thread_context(*_arguments: object) -> None:
    raise Unsupported()  # the library finds thread-local storage by itself


def _get_registers(context: int, lwp: int, out: Any) -> None:
    registers, struct = found(_target(context).registers(lwp)), out[0]
    struct.pc = registers.pc
    struct.syscall = UNKNOWN if registers.syscall is None else registers.syscall
    values, known = struct.value, 0
    for number, value in registers.values.items():
        if 0 <= number < abi.REGISTER_COUNT:
            values[number] = value
            known |= 1 << number
    struct.known = known


def _get_frame(context: int, lwp: int, index: int, out: Any) -> None:
    frame, struct = found(_target(context).frame(lwp, index)), out[0]
    struct.pc, struct.sp = frame.pc, frame.sp
    struct.flags = abi.FRAME_INTERRUPTED if frame.interrupted else 0


def _get_frame_register(context: int, lwp: int, index: int, number: int, out: Any) -> None:
    out[0] = found(_target(context).frame_register(lwp, index, number))


def _get_symbol(context: int, address: int, out: Any) -> None:
    symbol, struct = found(_target(context).symbol_at(address)), out[0]
    struct.module_start, struct.module_end = symbol.module_start, symbol.module_end
    struct.start = symbol.start or 0
    struct.name = os.fsencode(symbol.name)[-(abi.NAME_SIZE - 1):]


def _get_type_size(context: int, module: int, name: bytes, size: Any) -> None:
    size[0] = found(_target(context).type_size(module, name.decode()))


def _get_member(context: int, module: int, name: bytes, member: bytes, offset: Any,
                size: Any) -> None:
    offset[0], size[0] = found(_target(context).member(module, name.decode(), member.decode()))


def fill(table: Any, **functions: Callable[..., int | None]) -> Any:
    """Sets the named members of `table`, which keeps the callbacks alive."""
    types = dict(table._fields_)
    for name, function in functions.items():
        setattr(table, name, types[name](guard.callback(function)))
    return table


def _standard_table() -> Any:
    table = fill(abi.ompd_callbacks_t(), print_string=_print_string, sizeof_type=_sizeof_type,
                 symbol_addr_lookup=_symbol_addr_lookup, read_memory=_read_memory,
                 write_memory=_write_memory, read_string=_read_string, device_to_host=_convert,
                 host_to_device=_convert, get_thread_context_for_thread_id=_get_thread_context)
    # Not guarded: memory must still be freed after another callback has failed.
    table.alloc_memory = type(table.alloc_memory)(_alloc_memory)
    table.free_memory = type(table.free_memory)(_free_memory)
    return table


TOOL_FUNCTIONS: dict[str, Callable[..., None]] = {
    "get_registers": _get_registers, "get_frame": _get_frame, "get_symbol": _get_symbol,
    "get_type_size": _get_type_size, "get_member": _get_member,
    "get_frame_register": _get_frame_register,
}
STANDARD = _standard_table()
EXTENSION = fill(abi.gompd_tool_callbacks_t(ctypes.sizeof(abi.gompd_tool_callbacks_t)),
                 **TOOL_FUNCTIONS)
