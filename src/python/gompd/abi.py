"""The C interface in ctypes' terms.  The structs that the library fills are in records.py."""

from __future__ import annotations

from ctypes import (CFUNCTYPE, POINTER, Structure, c_char, c_char_p, c_int, c_int64, c_uint8,
                    c_uint64, c_void_p)
from typing import Any

from . import records

API_VERSION = 202411
REGISTER_COUNT = 64
NAME_SIZE = 512
FRAME_INTERRUPTED = 1


def returning_rc(*parameters: Any) -> Any:
    return CFUNCTYPE(c_int, *parameters)


class ompd_address_t(Structure):
    _fields_ = [("segment", c_uint64), ("address", c_uint64)]


class ompd_frame_info_t(Structure):
    _fields_ = [("frame_address", ompd_address_t), ("frame_flag", c_int64)]


class ompd_device_type_sizes_t(Structure):
    _fields_ = [("sizeof_" + name, c_uint8)
                for name in ("char", "short", "int", "long", "long_long", "pointer")]


class gompd_registers_t(Structure):
    _fields_ = [("size", c_uint64), ("pc", c_uint64), ("syscall", c_int64), ("known", c_uint64),
                ("value", c_uint64 * REGISTER_COUNT)]


class gompd_frame_t(Structure):
    _fields_ = [("size", c_uint64), ("pc", c_uint64), ("sp", c_uint64), ("flags", c_uint64)]


class gompd_symbol_t(Structure):
    _fields_ = [("size", c_uint64), ("module_start", c_uint64), ("module_end", c_uint64),
                ("start", c_uint64), ("name", c_char * NAME_SIZE)]


_HANDLE = _CONTEXT = c_void_p
_OUT = POINTER(c_void_p)  # a handle, or memory that is ours to free
_INT = POINTER(c_int)
_WORD = POINTER(c_int64)
_UNSIGNED = POINTER(c_uint64)
_ADDRESS = POINTER(ompd_address_t)
_TRANSFER = returning_rc(_CONTEXT, _CONTEXT, _ADDRESS, c_uint64, c_void_p)
_CONVERT = returning_rc(_CONTEXT, c_void_p, c_uint64, c_uint64, c_void_p)


class ompd_callbacks_t(Structure):
    _fields_ = [
        ("alloc_memory", returning_rc(c_uint64, _OUT)),
        ("free_memory", returning_rc(c_void_p)),
        ("print_string", returning_rc(c_char_p, c_int)),
        ("sizeof_type", returning_rc(_CONTEXT, POINTER(ompd_device_type_sizes_t))),
        ("symbol_addr_lookup", returning_rc(_CONTEXT, _CONTEXT, c_char_p, _ADDRESS, c_char_p)),
        ("read_memory", _TRANSFER),
        ("write_memory", _TRANSFER),
        ("read_string", _TRANSFER),
        ("device_to_host", _CONVERT),
        ("host_to_device", _CONVERT),
        ("get_thread_context_for_thread_id",
         returning_rc(_CONTEXT, c_uint64, c_uint64, c_void_p, _OUT)),
    ]


TOOL_CALLBACKS = [
    ("get_registers", returning_rc(_CONTEXT, c_uint64, POINTER(gompd_registers_t))),
    ("get_frame", returning_rc(_CONTEXT, c_uint64, c_uint64, POINTER(gompd_frame_t))),
    ("get_symbol", returning_rc(_CONTEXT, c_uint64, POINTER(gompd_symbol_t))),
    ("get_type_size", returning_rc(_CONTEXT, c_uint64, c_char_p, _UNSIGNED)),
    ("get_member", returning_rc(_CONTEXT, c_uint64, c_char_p, c_char_p, _UNSIGNED, _UNSIGNED)),
]
FRAME_REGISTER_CALLBACK = ("get_frame_register",
                           returning_rc(_CONTEXT, c_uint64, c_uint64, c_int64, _UNSIGNED))


class gompd_tool_callbacks_t(Structure):
    _fields_ = [("size", c_uint64), *TOOL_CALLBACKS, FRAME_REGISTER_CALLBACK]


VISITOR = CFUNCTYPE(c_int, c_void_p, c_void_p)
MEMBER_VISITOR = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)


def _info(record: type[records.Record]) -> Any:
    return POINTER(record.struct)


# Each function's parameters.  All return an ompd_rc_t.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "ompd_initialize": (c_int64, POINTER(ompd_callbacks_t)),
    "ompd_finalize": (),
    "ompd_get_api_version": (_WORD,),
    "ompd_get_version_string": (POINTER(c_char_p),),

    "ompd_process_initialize": (_CONTEXT, _OUT),
    "ompd_device_initialize": (_HANDLE, _CONTEXT, c_uint64, c_uint64, c_void_p, _OUT),
    "ompd_rel_address_space_handle": (_HANDLE,),
    "ompd_get_device_thread_id_kinds": (_HANDLE, _OUT, _OUT, _INT),
    "ompd_get_omp_version": (_HANDLE, _WORD),
    "ompd_get_omp_version_string": (_HANDLE, _OUT),

    "ompd_get_thread_handle": (_HANDLE, c_uint64, c_uint64, c_void_p, _OUT),
    "ompd_get_thread_in_parallel": (_HANDLE, c_int, _OUT),
    "ompd_rel_thread_handle": (_HANDLE,),
    "ompd_thread_handle_compare": (_HANDLE, _HANDLE, _INT),
    "ompd_get_thread_id": (_HANDLE, c_uint64, c_uint64, c_void_p),
    "ompd_get_device_from_thread": (_HANDLE, _OUT),

    "ompd_get_curr_parallel_handle": (_HANDLE, _OUT),
    "ompd_get_enclosing_parallel_handle": (_HANDLE, _OUT),
    "ompd_get_task_parallel_handle": (_HANDLE, _OUT),
    "ompd_rel_parallel_handle": (_HANDLE,),
    "ompd_parallel_handle_compare": (_HANDLE, _HANDLE, _INT),

    "ompd_get_curr_task_handle": (_HANDLE, _OUT),
    "ompd_get_generating_task_handle": (_HANDLE, _OUT),
    "ompd_get_scheduling_task_handle": (_HANDLE, _OUT),
    "ompd_get_task_in_parallel": (_HANDLE, c_int, _OUT),
    "ompd_rel_task_handle": (_HANDLE,),
    "ompd_task_handle_compare": (_HANDLE, _HANDLE, _INT),
    "ompd_get_task_function": (_HANDLE, _ADDRESS),
    "ompd_get_task_frame": (_HANDLE, POINTER(ompd_frame_info_t), POINTER(ompd_frame_info_t)),

    "ompd_enumerate_states": (_HANDLE, c_int64, _WORD, _OUT, _WORD),
    "ompd_get_state": (_HANDLE, _WORD, _UNSIGNED),

    "ompd_get_display_control_vars": (_HANDLE, POINTER(POINTER(c_char_p))),
    "ompd_rel_display_control_vars": (POINTER(POINTER(c_char_p)),),
    "ompd_enumerate_icvs": (_HANDLE, c_uint64, _UNSIGNED, _OUT, _INT, _INT),
    "ompd_get_icv_from_scope": (_HANDLE, c_int, c_uint64, _WORD),
    "ompd_get_icv_string_from_scope": (_HANDLE, c_int, c_uint64, _OUT),
    "ompd_get_tool_data": (_HANDLE, c_int, _WORD, _ADDRESS),

    "gompd_set_tool_callbacks": (POINTER(gompd_tool_callbacks_t),),
    "gompd_process_initialize_module": (_CONTEXT, c_char_p, _OUT),
    "gompd_explain_incompatible": (_CONTEXT, c_char_p, _OUT),
    "gompd_get_runtime_info": (_HANDLE, _info(records.RuntimeInfo)),
    "gompd_is_runtime_code": (_HANDLE, c_uint64, _INT),
    "gompd_freeze": (_HANDLE,),
    "gompd_thaw": (_HANDLE,),

    "gompd_get_thread_info": (_HANDLE, _info(records.ThreadInfo)),
    "gompd_get_thread_num_in": (_HANDLE, _HANDLE, _WORD),
    "gompd_get_wait": (_HANDLE, c_uint64, _info(records.WaitInfo)),
    "gompd_get_futex_wait": (_CONTEXT, c_char_p, c_uint64, _info(records.WaitInfo)),
    "gompd_get_region_info": (_HANDLE, _info(records.RegionInfo)),
    "gompd_get_region_outline": (_HANDLE, c_int64, _info(records.RegionInfo)),
    "gompd_get_region_by_id": (_HANDLE, c_uint64, _OUT),
    "gompd_get_task_info": (_HANDLE, _info(records.TaskInfo)),
    "gompd_get_task_by_id": (_HANDLE, c_uint64, _OUT),
    "gompd_get_loop_info": (_HANDLE, _info(records.LoopInfo)),

    "gompd_for_each_thread": (_HANDLE, VISITOR, c_void_p),
    "gompd_for_each_pool": (_HANDLE, VISITOR, c_void_p),
    "gompd_for_each_region": (_HANDLE, VISITOR, c_void_p),
    "gompd_for_each_member": (_HANDLE, MEMBER_VISITOR, c_void_p),
    "gompd_for_each_running_task": (_HANDLE, VISITOR, c_void_p),
    "gompd_for_each_pending_task": (_HANDLE, VISITOR, c_void_p),
    "gompd_for_each_dependence": (_HANDLE, VISITOR, c_void_p),

    "gompd_copy_thread_handle": (_HANDLE, _OUT),
    "gompd_copy_parallel_handle": (_HANDLE, _OUT),
    "gompd_copy_task_handle": (_HANDLE, _OUT),

    "gompd_get_event_name": (c_int, POINTER(c_char_p)),
    "gompd_get_event_breakpoint": (_HANDLE, c_int, _UNSIGNED),
    "gompd_set_event": (_HANDLE, c_uint64, c_int, c_int),
    "gompd_get_event_info": (_HANDLE, c_uint64, _info(records.EventInfo)),
    "gompd_serialize_next_region": (_HANDLE, c_uint64, c_int),
    "gompd_set_hold_workers": (_HANDLE, c_int),
    "gompd_get_entry_point": (c_uint64, _info(records.EntryPoint)),
    "gompd_for_each_held_lock": (_HANDLE, VISITOR, c_void_p),
    "gompd_get_agent_info": (_HANDLE, _info(records.AgentInfo)),
}
