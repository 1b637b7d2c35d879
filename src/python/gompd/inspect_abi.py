"""The private interface of libgompd-inspect.so: the host, and the flags of a look."""

from __future__ import annotations

from ctypes import POINTER, Structure, c_char_p, c_uint64, c_void_p

from . import abi
from .abi import returning_rc

PROCESS_CORE = 1
PROCESS_BIG_ENDIAN = 2
PROCESS_HAS_FAULT_ADDRESS = 8
PROCESS_HAS_HANDLERS = 16
MAPPING_NO_ACCESS = 1
MAPPING_PRIVATE = 2
BRIEF = 8
SOME_TASKS = 16
ALL_TASKS = 32
OMIT_TASKS = 1 << 16
TASK_LIMIT = 2001


def _words(*names: str) -> list[tuple[str, type]]:
    return [(name, c_uint64) for name in names]


class inspect_process_t(Structure):
    _fields_ = [*_words("flags", "pid"), ("program", c_char_p), ("host", c_char_p),
                *_words("rank", "pointer_size", "signal", "signal_lwp", "fault_address", "handlers",
                        "stack_limit", "time", "pause_ns"), ("architecture", c_char_p),
                ("local_pid", c_uint64)]


class inspect_thread_t(Structure):
    _fields_ = _words("lwp", "flags", "inner_lwp")


class inspect_thread_details_t(Structure):
    _fields_ = [("flags", c_uint64), ("name", c_char_p), ("cpus", c_void_p),
                *_words("cpu_words", "cpu_time_ns", "switches")]


class inspect_module_t(Structure):
    _fields_ = [("path", c_char_p), *_words("start", "end", "modified_ns")]


class inspect_build_t(Structure):
    _fields_ = [("bias", c_uint64), ("id", c_char_p)]


class inspect_mapping_t(Structure):
    _fields_ = _words("start", "end", "flags")


class inspect_location_t(Structure):
    _fields_ = [("function", c_char_p), ("file", c_char_p), ("line", c_uint64)]


class inspect_guard_t(Structure):
    _fields_ = [("type", c_char_p), *_words("pc", "line")]


class inspect_host_t(Structure):
    _fields_ = [
        ("context", c_void_p),
        ("get_process", returning_rc(c_void_p, POINTER(inspect_process_t))),
        ("get_thread", returning_rc(c_void_p, c_uint64, POINTER(inspect_thread_t))),
        ("get_module", returning_rc(c_void_p, c_uint64, POINTER(inspect_module_t))),
        ("read_memory", returning_rc(c_void_p, c_uint64, c_uint64, c_void_p)),
        ("lookup_symbol", returning_rc(c_void_p, c_char_p, c_char_p, POINTER(c_uint64))),
        *abi.TOOL_CALLBACKS,
        ("get_thread_details", returning_rc(c_void_p, c_uint64, POINTER(inspect_thread_details_t))),
        ("get_mapping", returning_rc(c_void_p, c_uint64, POINTER(inspect_mapping_t))),
        ("get_location", returning_rc(c_void_p, c_uint64, c_uint64, POINTER(inspect_location_t))),
        ("get_variable", returning_rc(c_void_p, c_uint64, POINTER(c_char_p))),
        # A debugger holds its target still and gives its own warnings, so these stay NULL.
        ("get_warning", c_void_p),
        ("stop", c_void_p),
        ("resume", c_void_p),
        ("keep_reads", c_void_p),
        abi.FRAME_REGISTER_CALLBACK,
        ("get_whole_name", returning_rc(c_void_p, c_uint64, POINTER(c_char_p))),
        ("get_build", returning_rc(c_void_p, c_uint64, POINTER(inspect_build_t))),
        ("find_lock_paths", returning_rc(c_void_p, c_uint64, POINTER(c_uint64), POINTER(c_char_p))),
        ("get_signal_mask", returning_rc(c_void_p, c_uint64, POINTER(c_uint64))),
        ("find_guard", returning_rc(c_void_p, c_uint64, c_uint64, POINTER(inspect_guard_t))),
    ]
