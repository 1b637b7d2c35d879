"""An OMPD client that has only the standard callbacks, and loads the library with dlopen."""

import ctypes
import functools
import os
import shutil
import sys
from collections import Counter
from ctypes import (CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_uint8, c_uint64,
                    c_void_p)

from harness import products
from harness.compiler import scratch_directory

OK, UNAVAILABLE, STALE_HANDLE, BAD_INPUT, ERROR, UNSUPPORTED, NEEDS_STATE_TRACKING = range(7)
INCOMPATIBLE, DEVICE_READ_ERROR, INCOMPLETE = 7, 8, 11
SPACE, THREAD, PARALLEL, TASK = 2, 3, 4, 6
PTHREAD, LWP = 0, 1
KINDS = {THREAD: "thread", PARALLEL: "parallel", TASK: "task", SPACE: "address_space"}


class Address(ctypes.Structure):
    _fields_ = [("segment", c_uint64), ("address", c_uint64)]


_TRANSFER = CFUNCTYPE(c_int, c_void_p, c_void_p, POINTER(Address), c_uint64, c_void_p)
_CONVERT = CFUNCTYPE(c_int, c_void_p, c_void_p, c_uint64, c_uint64, c_void_p)


class Callbacks(ctypes.Structure):
    _fields_ = [
        ("alloc_memory", CFUNCTYPE(c_int, c_uint64, POINTER(c_void_p))),
        ("free_memory", CFUNCTYPE(c_int, c_void_p)),
        ("print_string", CFUNCTYPE(c_int, c_char_p, c_int)),
        ("sizeof_type", CFUNCTYPE(c_int, c_void_p, POINTER(c_uint8 * 6))),
        ("symbol_addr_lookup",
         CFUNCTYPE(c_int, c_void_p, c_void_p, c_char_p, POINTER(Address), c_char_p)),
        ("read_memory", _TRANSFER),
        ("write_memory", _TRANSFER),
        ("read_string", _TRANSFER),
        ("device_to_host", _CONVERT),
        ("host_to_device", _CONVERT),
        ("get_thread_context_for_thread_id",
         CFUNCTYPE(c_int, c_void_p, c_uint64, c_uint64, c_void_p, POINTER(c_void_p))),
    ]


class Handle(c_void_p):
    scope = None


@functools.lru_cache(maxsize=None)
def own_library():
    """A copy, since the callback table is global: tests that use the Python binding in this
    process may leave handles for the garbage collector to release."""
    copy = shutil.copy(products.LIBOMPD, scratch_directory() / f"ompd-{os.getpid()}.so")
    return ctypes.CDLL(str(copy))


class Client:
    """One session on an image.  Leaving it fails on a leak, a wild read or any other misdeed.

    `counts` has the number of calls of each callback.
    """

    def __init__(self, image):
        self.image = image
        self.counts = Counter()
        self._blocks, self._faults, self._handles = {}, [], []
        self._library = own_library()
        self._callbacks = Callbacks(*(kind(self._guarded(name))
                                      for name, kind in Callbacks._fields_))

    def __enter__(self):
        self.call("initialize", c_int64(202111), byref(self._callbacks))
        self.space = self.get(SPACE, "process_initialize", c_void_p(id(self)))
        return self

    def __exit__(self, failure, *_):
        for handle in reversed(self._handles):
            self.call(f"rel_{KINDS[handle.scope]}_handle", handle)
        self.call("finalize")
        assert not self._faults, self._faults
        assert failure or not self._blocks, "the library leaked"

    def _guarded(self, name):
        def callback(*arguments):
            self.counts[name] += 1
            try:
                return getattr(self, f"_{name}")(*arguments) or OK
            except Exception as error:
                self._faults.append(f"{name}: {error!r}")
                return DEVICE_READ_ERROR if name.startswith("read") else ERROR

        return callback

    def _alloc_memory(self, size, out):
        block = ctypes.create_string_buffer(b"\xa5" * size, size)
        out[0] = ctypes.addressof(block)
        self._blocks[out[0]] = block

    def _free_memory(self, address):
        del self._blocks[address]

    def _print_string(self, text, _category):
        raise AssertionError(f"printed {text}")

    def _sizeof_type(self, _context, out):
        out[0][:] = 1, 2, 4, self.image.pointer_size, 8, self.image.pointer_size

    def _symbol_addr_lookup(self, _context, _thread, name, out, file):
        address = self.image.lookup(name.decode(), file and file.decode())
        if address is None:
            return ERROR
        out[0].address = address
        return OK

    def _read_memory(self, _context, _thread, where, size, buffer):
        data = self.image.read(where[0].address, size)
        assert len(data) == size, f"{size} bytes at {where[0].address:#x} are not mapped"
        ctypes.memmove(buffer, data, size)

    def _write_memory(self, *_):
        raise AssertionError("wrote to the target")

    def _read_string(self, _context, _thread, where, size, buffer):
        text, end, _ = self.image.read(where[0].address, size).partition(b"\0")
        assert end or len(text) == size, f"the string at {where[0].address:#x} is not mapped"
        ctypes.memmove(buffer, text + end, len(text + end))
        return OK if end else INCOMPLETE

    def _device_to_host(self, _context, source, unit, count, out):
        step = 1 if (self.image.byte_order == "<") == (sys.byteorder == "little") else -1
        data = ctypes.string_at(source, unit * count)
        units = (data[at:at + unit][::step] for at in range(0, len(data), unit))
        ctypes.memmove(out, b"".join(units), len(data))

    _host_to_device = _device_to_host

    def _get_thread_context_for_thread_id(self, *_):
        return UNSUPPORTED

    def call(self, name, *arguments, allow=()):
        """Calls ompd_NAME, which must give ompd_rc_ok or a code in `allow`."""
        code = getattr(self._library, f"ompd_{name}")(*arguments)
        assert code in (OK, *allow), f"ompd_{name} gave {code} {self._faults}"
        return code

    def get(self, scope, name, *arguments):
        """The handle that ompd_NAME makes, or None if it is unavailable."""
        handle = Handle()
        handle.scope = scope
        if self.call(name, *arguments, byref(handle), allow=[UNAVAILABLE]) != OK:
            return None
        self._handles.append(handle)
        return handle

    def _take(self, string):
        text = ctypes.string_at(string).decode()
        self._free_memory(string.value)
        return text

    def _id(self, kind, value=0):
        wide = kind == PTHREAD and self.image.pointer_size == 8
        return (c_uint64 if wide else ctypes.c_uint32)(value)

    def thread(self, kind, value):
        number = self._id(kind, value)
        return self.get(THREAD, "get_thread_handle", self.space, c_uint64(kind),
                        c_uint64(ctypes.sizeof(number)), byref(number))

    def thread_id(self, thread, kind):
        number = self._id(kind)
        self.call("get_thread_id", thread, c_uint64(kind), c_uint64(ctypes.sizeof(number)),
                  byref(number))
        return number.value

    def compare(self, first, second):
        order = c_int()
        self.call(f"{KINDS[first.scope]}_handle_compare", first, second, byref(order))
        return order.value

    def state(self, thread):
        """None where only the agent could tell."""
        state = c_int64()
        code = self.call("get_state", thread, byref(state), None, allow=[NEEDS_STATE_TRACKING])
        return state.value if code == OK else None

    def icvs(self):
        """The id and scope of each ICV, by name."""
        found = {}
        current, name, scope, more = c_uint64(0), c_void_p(), c_int(), c_int(1)
        while more:
            self.call("enumerate_icvs", self.space, c_uint64(current.value), byref(current),
                      byref(name), byref(scope), byref(more))
            found[self._take(name)] = current.value, scope.value
        return found

    def number(self, handle, icv):
        """The code and the value."""
        value = c_int64()
        code = self.call("get_icv_from_scope", handle, handle.scope, c_uint64(icv), byref(value),
                         allow=[INCOMPATIBLE, INCOMPLETE, UNAVAILABLE])
        return code, value.value if code in (OK, INCOMPLETE) else None

    def text(self, handle, icv):
        """None if it is unavailable."""
        string = c_void_p()
        code = self.call("get_icv_string_from_scope", handle, handle.scope, c_uint64(icv),
                         byref(string), allow=[UNAVAILABLE])
        return self._take(string) if code == OK else None

    def control_variables(self):
        vector = POINTER(c_char_p)()
        self.call("get_display_control_vars", self.space, byref(vector))
        found = {}
        while entry := vector[len(found)]:
            name, value = entry.decode().split("=", 1)
            assert name not in found
            found[name] = value
        self.call("rel_display_control_vars", byref(vector))
        return found
