"""The library's answers as immutable records.  What is not known is None.

Each mirrors a struct of the headers, which say what the members mean.  The C layout is derived
from the record, so a member is listed once.
"""

from __future__ import annotations

import ctypes
import dataclasses
import os
from dataclasses import dataclass
from typing import Any, Callable, ClassVar, TypeVar

from .enums import (BarrierKind, Construct, Event, LayoutSource, Presence, Role, Schedule, State,
                    TaskKind, TaskState, WaitKind)

UNKNOWN = -1

R = TypeVar("R", bound="Record")


def _member(ctype: type, convert: Callable[[Any], object]) -> Any:
    return dataclasses.field(metadata={"ctype": ctype, "convert": convert})


def _address() -> Any:
    """An address, an id or an LWP."""
    return _member(ctypes.c_uint64, lambda value: value or None)


def _number(kind: Callable[[int], object] = int) -> Any:
    return _member(ctypes.c_int64, lambda value: None if value == UNKNOWN else kind(value))


def _word() -> Any:
    """A number for which -1 is a value like any other."""
    return _member(ctypes.c_int64, int)


def _text() -> Any:
    return _member(ctypes.c_char_p, lambda value: None if value is None else os.fsdecode(value))


class Record:
    c_name: ClassVar[str]
    struct: ClassVar[Any]  # the ctypes struct that it mirrors
    _blank: ClassVar[bytes]
    _members: ClassVar[list[tuple[str, type, Callable[[Any], object]]]]

    def __init_subclass__(cls) -> None:
        cls._members = [(name, field.metadata["ctype"], field.metadata["convert"])
                        for name, field in vars(cls).items()
                        if isinstance(field, dataclasses.Field)]
        fields = [("size", ctypes.c_uint64), *(member[:2] for member in cls._members)]
        cls.struct = type(cls.c_name, (ctypes.Structure,), {"_fields_": fields})
        unknowns = (UNKNOWN if ctype is ctypes.c_int64 else 0 for _, ctype, _ in cls._members)
        cls._blank = bytes(cls.struct(ctypes.sizeof(cls.struct), *unknowns))

    @classmethod
    def blank(cls) -> Any:
        """A struct for the library to fill.  What an older library leaves alone is unknown."""
        return cls.struct.from_buffer_copy(cls._blank)

    @classmethod
    def from_struct(cls: type[R], struct: Any) -> R:
        return cls(*[convert(getattr(struct, name)) for name, _, convert in cls._members])

    @classmethod
    def from_address(cls: type[R], address: int) -> R:
        """From a struct of the library's, which may be shorter or longer than ours."""
        struct = cls.blank()
        size = ctypes.c_uint64.from_address(address).value
        ctypes.memmove(ctypes.byref(struct), address, min(size, ctypes.sizeof(struct)))
        return cls.from_struct(struct)


@dataclass(frozen=True)
class RuntimeInfo(Record):
    c_name = "gompd_runtime_info_t"
    gcc_major: int | None = _number()
    layout_source: LayoutSource = _number(LayoutSource)
    has_agent: bool = _number(bool)
    address: int = _address()
    architecture: str = _text()
    warning: str | None = _text()


@dataclass(frozen=True)
class ThreadInfo(Record):
    c_name = "gompd_thread_info_t"
    lwp: int = _address()
    pthread: int = _address()
    role: Role | None = _number(Role)
    used_openmp: bool | None = _number(bool)
    idle: bool | None = _number(bool)
    pool: int | None = _address()
    region: int | None = _address()
    task: int | None = _address()
    level: int | None = _number()
    thread_num: int | None = _number()
    place: int | None = _number()
    abandoned_regions: int | None = _number()


@dataclass(frozen=True)
class PoolInfo(Record):
    c_name = "gompd_pool_info_t"
    id: int = _address()
    owner: int | None = _address()
    workers: int | None = _number()
    docked: int | None = _number()
    exited: int | None = _number()
    lost_in_fork: int | None = _number()
    cause_in_doubt: bool | None = _number(bool)


@dataclass(frozen=True)
class WaitInfo(Record):
    c_name = "gompd_wait_info_t"
    kind: WaitKind | None = _number(WaitKind)
    state: State | None = _number(State)
    barrier: BarrierKind | None = _number(BarrierKind)
    blocked: bool | None = _number(bool)
    spinning: bool | None = _number(bool)
    timed: bool | None = _number(bool)
    address: int | None = _address()
    value: int = _word()
    call_site: int | None = _address()
    holder: int | None = _address()
    held_from: int | None = _address()
    futex_op: int | None = _number()
    is_shared: bool | None = _number(bool)


@dataclass(frozen=True)
class RegionInfo(Record):
    c_name = "gompd_region_info_t"
    id: int = _address()
    unique_id: int | None = _address()
    parent: int | None = _address()
    pool: int | None = _address()
    level: int = _number()
    active_level: int | None = _number()
    team_size: int = _number()
    requested_size: int | None = _number()
    in_transition: bool | None = _number(bool)
    arrived_inner: int | None = _number()
    arrived_end: int | None = _number()
    awaits_tasks: bool | None = _number(bool)
    cancelled: bool | None = _number(bool)
    workshare_cancelled: bool | None = _number(bool)
    tasks_unfinished: int | None = _number()
    tasks_queued: int | None = _number()
    tasks_detached: int | None = _number()
    function: int | None = _address()
    call_site: int | None = _address()
    primary: int | None = _address()
    start_frame: int | None = _number()
    abandoned: bool | None = _number(bool)
    barriers_passed: int | None = _number()


@dataclass(frozen=True)
class MemberInfo(Record):
    c_name = "gompd_member_info_t"
    thread_num: int = _number()
    presence: Presence = _number(Presence)
    lwp: int | None = _address()


@dataclass(frozen=True)
class TaskInfo(Record):
    c_name = "gompd_task_info_t"
    id: int = _address()
    unique_id: int | None = _address()
    region: int | None = _address()
    parent: int | None = _address()
    taskgroup: int | None = _address()
    kind: TaskKind | None = _number(TaskKind)
    state: TaskState | None = _number(TaskState)
    thread: int | None = _address()
    thread_num: int | None = _number()
    is_final: bool | None = _number(bool)
    priority: int | None = _number()
    children: int | None = _number()
    predecessors: int | None = _number()
    function: int | None = _address()
    creation_site: int | None = _address()


@dataclass(frozen=True)
class DependenceInfo(Record):
    c_name = "gompd_dependence_info_t"
    predecessor: int | None = _address()
    address: int | None = _address()
    is_in: bool | None = _number(bool)


@dataclass(frozen=True)
class LoopInfo(Record):
    c_name = "gompd_loop_info_t"
    id: int = _address()
    is_sections: bool | None = _number(bool)
    schedule: Schedule | None = _number(Schedule)
    chunk: int | None = _number()
    ordered: int | None = _number()
    is_unsigned: bool | None = _number(bool)
    has_first: bool | None = _number(bool)
    first: int | None = _word()
    has_next: bool | None = _number(bool)
    next: int | None = _word()
    end: int = _word()
    step: int = _word()
    creation_site: int | None = _address()

    @classmethod
    def from_struct(cls, struct: Any) -> LoopInfo:
        loop = super().from_struct(struct)

        def index(bits: int) -> int:
            return ctypes.c_uint64(bits).value if loop.is_unsigned else bits

        return dataclasses.replace(loop, end=index(struct.end),
                                   first=index(struct.first) if loop.has_first else None,
                                   next=index(struct.next) if loop.has_next else None)


@dataclass(frozen=True)
class EventInfo(Record):
    c_name = "gompd_event_info_t"
    event: Event = _number(Event)
    object: int | None = _address()
    call_site: int | None = _address()


@dataclass(frozen=True)
class EntryPoint(Record):
    c_name = "gompd_entry_point_t"
    name: str = _text()
    construct: Construct = _number(Construct)
    body_argument: int = _number()


@dataclass(frozen=True)
class LockInfo(Record):
    c_name = "gompd_lock_info_t"
    kind: WaitKind = _number(WaitKind)
    address: int | None = _address()
    holder: int | None = _address()
    held_from: int | None = _address()
    depth: int | None = _number()


@dataclass(frozen=True)
class AgentInfo(Record):
    c_name = "gompd_agent_info_t"
    version: int | None = _number()
    module_start: int | None = _address()
    module_end: int | None = _address()
    tasks_full: bool | None = _number(bool)
    locks_full: bool | None = _number(bool)
    records_tasks: bool | None = _number(bool)
