"""Address spaces, threads, regions and tasks."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from ctypes import byref, c_int, c_int64, c_uint64, c_void_p
from typing import TYPE_CHECKING, Any, Callable, ClassVar, Iterator, NamedTuple, TypeVar

from . import abi, callbacks, guard
from .enums import Event, FrameFlag, Scope, State, ThreadIdKind
from .errors import BadInput, Incompatible, Incomplete, StaleHandle, Unavailable
from .records import (AgentInfo, DependenceInfo, EventInfo, LockInfo, LoopInfo, MemberInfo,
                      PoolInfo, R, RegionInfo, RuntimeInfo, TaskInfo, ThreadInfo, WaitInfo)
from .target import Target

if TYPE_CHECKING:
    from .library import Library

T = TypeVar("T")
E = TypeVar("E", bound="Entity")
H = TypeVar("H", bound="Handle")


class Icv(NamedTuple):
    id: int
    name: str
    scope: Scope


class TaskFrame(NamedTuple):
    address: int
    flags: FrameFlag


class Member(NamedTuple):
    info: MemberInfo
    thread: Thread | None  # None unless it is present


class Handle:
    """Releases itself when it is dropped, closed, or its address space is closed."""

    scope: ClassVar[Scope]
    _pointer: c_void_p | None = None

    @property
    def space(self) -> AddressSpace:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def __del__(self) -> None:
        self.close()

    def __enter__(self: H) -> H:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    @property
    def _as_parameter_(self) -> c_void_p:
        if self._pointer is None or self.space._pointer is None:
            raise StaleHandle("the handle is closed")
        return self._pointer

    def _call(self, function: str, *arguments: object) -> None:
        space = self.space
        with space.target.serving():
            space.library.call(function, self._as_parameter_, *arguments)

    def _get(self, kind: Any, function: str, *arguments: object) -> Any:
        """Calls a function whose last parameter is its output."""
        out = kind()
        self._call(function, *arguments, byref(out))
        return out

    def _record(self, record: type[R], function: str, *arguments: object) -> R:
        return record.from_struct(self._get(record.blank, function, *arguments))

    def _entity(self, kind: type[E], function: str, *arguments: object) -> E:
        return kind(self.space, self._get(c_void_p, function, *arguments))

    def _list(self, function: str, convert: Callable[..., T], limit: int | None) -> list[T]:
        items: list[T] = []

        def visit(*arguments: int) -> int:
            items.append(convert(*arguments[:-1]))
            return len(items) == limit

        if limit is not None and limit <= 0:
            return items
        try:
            self._call(function, abi.FUNCTIONS[function][1](guard.callback(visit, ())), None)
        except Incomplete as error:
            error.partial = items
            raise
        return items

    def _entities(self, kind: type[E], function: str, limit: int | None) -> list[E]:
        return self._list(function, functools.partial(kind._copy_of, self.space), limit)

    def _icv_arguments(self, name: str) -> tuple[Scope, int]:
        icv = self.space.icvs.get(name)
        if icv is None:
            raise BadInput(f"this runtime has no ICV named {name}")
        if icv.scope != self.scope:
            raise Incompatible(f"{name} has {icv.scope.name.lower()} scope")
        return icv.scope, icv.id

    def icv(self, name: str) -> int:
        """An ICV of this scope.  Incompatible if it is no number, Incomplete if it is a list."""
        value = c_int64()
        try:
            self._call("ompd_get_icv_from_scope", *self._icv_arguments(name), byref(value))
        except Incomplete as error:
            error.partial = value.value
            raise
        return value.value

    def icv_string(self, name: str) -> str:
        return callbacks.take_string(
            self._get(c_void_p, "ompd_get_icv_string_from_scope", *self._icv_arguments(name)))

    def tool_data(self) -> tuple[int, int]:
        """The value and pointer of an OMPT tool's data.  libgomp has no OMPT: Unsupported."""
        value, pointer = c_int64(), abi.ompd_address_t()
        self._call("ompd_get_tool_data", self.scope, byref(value), byref(pointer))
        return value.value, pointer.address


class AddressSpace(Handle):
    """One copy of libgomp in one process.  Library.open makes it."""

    scope = Scope.ADDRESS_SPACE

    def __init__(self, library: Library, target: Target, pointer: c_void_p) -> None:
        self.library = library
        self.target = target
        self._releases: dict[int | None, str] = {}  # of the entities that are still open
        self._pointer = pointer

    @property
    def space(self) -> AddressSpace:
        return self

    def close(self) -> None:
        pointer, self._pointer = self._pointer, None
        if pointer is None:
            return
        while self._releases:
            entity, release = self._releases.popitem()
            self.library.call(release, entity)
        self.library.call("ompd_rel_address_space_handle", pointer)

    @contextlib.contextmanager
    def frozen(self) -> Iterator[AddressSpace]:
        """Promises that the target neither runs nor is written to, so that reads are kept."""
        self._call("gompd_freeze")
        try:
            yield self
        finally:
            if self._pointer is not None:
                self.library.call("gompd_thaw", self._pointer)

    def info(self) -> RuntimeInfo:
        return self._record(RuntimeInfo, "gompd_get_runtime_info")

    def omp_version(self) -> int:
        return int(self._get(c_int64, "ompd_get_omp_version").value)

    def omp_version_string(self) -> str:
        return callbacks.take_string(self._get(c_void_p, "ompd_get_omp_version_string"))

    def device(self, target: Target, kind: int, device_id: bytes) -> AddressSpace:
        """An offload device's address space.  libgomp shows none: Unsupported."""
        pointer = self._get(c_void_p, "ompd_device_initialize", callbacks.context_of(target), kind,
                            len(device_id), device_id)
        return AddressSpace(self.library, target, pointer)

    def is_runtime_code(self, pc: int) -> bool:
        return bool(self._get(c_int, "gompd_is_runtime_code", pc).value)

    def thread_id_kinds(self) -> dict[ThreadIdKind, int]:
        """The size of each kind of thread id."""
        kinds, sizes = c_void_p(), c_void_p()
        count = self._get(c_int, "ompd_get_device_thread_id_kinds", byref(kinds), byref(sizes))
        array = c_uint64 * count.value
        answer = dict(zip(map(ThreadIdKind, array.from_address(kinds.value)),
                          array.from_address(sizes.value)))
        callbacks.libc.free(kinds)
        callbacks.libc.free(sizes)
        return answer

    def _thread_id(self, kind: ThreadIdKind, value: int = 0) -> Any:
        narrow = kind == ThreadIdKind.PTHREAD and self.target.pointer_size == 4
        return ctypes.c_uint32(value) if narrow else c_uint64(value)

    def thread(self, thread_id: int, kind: ThreadIdKind = ThreadIdKind.LWP) -> Thread:
        """Unavailable if it is not an OpenMP thread."""
        value = self._thread_id(kind, thread_id)
        return self._entity(Thread, "ompd_get_thread_handle", kind, ctypes.sizeof(value),
                            byref(value))

    def region(self, region_id: int) -> Region:
        return self._entity(Region, "gompd_get_region_by_id", region_id)

    def task(self, task_id: int) -> Task:
        return self._entity(Task, "gompd_get_task_by_id", task_id)

    def wait(self, lwp: int) -> WaitInfo:
        """What any thread waits for, OpenMP's or not."""
        return self._record(WaitInfo, "gompd_get_wait", lwp)

    def threads(self, limit: int | None = None) -> list[Thread]:
        return self._entities(Thread, "gompd_for_each_thread", limit)

    def pools(self, limit: int | None = None) -> list[PoolInfo]:
        return self._list("gompd_for_each_pool", PoolInfo.from_address, limit)

    def regions(self, limit: int | None = None) -> list[Region]:
        """The active ones, serial code's too; a parent comes before its children."""
        return self._entities(Region, "gompd_for_each_region", limit)

    def states(self) -> dict[State, str]:
        """The states that threads can be in, with their names."""
        names = {}
        state, name, more = c_int64(State.UNDEFINED), c_void_p(), c_int64(1)
        while more.value:
            self._call("ompd_enumerate_states", state.value, byref(state), byref(name), byref(more))
            names[State(state.value)] = callbacks.take_string(name)
        return names

    @functools.cached_property
    def icvs(self) -> dict[str, Icv]:
        """The ICVs that can be read here, by name."""
        icvs = []
        number, name, scope, more = c_uint64(0), c_void_p(), c_int(), c_int(1)
        while more.value:
            self._call("ompd_enumerate_icvs", number.value, byref(number), byref(name),
                       byref(scope), byref(more))
            icvs.append(Icv(number.value, callbacks.take_string(name), Scope(scope.value)))
        return {icv.name: icv for icv in icvs}

    def control_vars(self) -> dict[str, str]:
        """What OMP_DISPLAY_ENV would show."""
        vector = self._get(ctypes.POINTER(ctypes.c_char_p), "ompd_get_display_control_vars")
        settings: list[str] = []
        while vector[len(settings)] is not None:
            settings.append(os.fsdecode(vector[len(settings)]))
        self.library.call("ompd_rel_display_control_vars", byref(vector))
        return dict(setting.partition("=")[::2] for setting in settings)

    # The rest need the agent, and raise NeedsStateTracking without it.

    def agent_info(self) -> AgentInfo:
        return self._record(AgentInfo, "gompd_get_agent_info")

    def held_locks(self, limit: int | None = None) -> list[LockInfo]:
        return self._list("gompd_for_each_held_lock", LockInfo.from_address, limit)

    def event_breakpoint(self, event: Event) -> int:
        """The address of the function that the agent calls while `event` is on."""
        return int(self._get(c_uint64, "gompd_get_event_breakpoint", event).value)

    def set_event(self, event: Event, on: bool = True, lwp: int | None = None) -> None:
        """For one thread, or for all, future ones too."""
        self._call("gompd_set_event", lwp or 0, event, on)

    def event_info(self, lwp: int) -> EventInfo | None:
        """None unless the thread is in an event's function."""
        return _if_available(lambda: self._record(EventInfo, "gompd_get_event_info", lwp))

    def serialize_next_region(self, on: bool = True, lwp: int | None = None) -> None:
        """Gives a team of one to the next region that this thread, or any, starts."""
        self._call("gompd_serialize_next_region", lwp or 0, on)

    def set_hold_workers(self, on: bool = True) -> None:
        """Whether workers wait until their primary thread has passed ompd_bp_parallel_begin."""
        self._call("gompd_set_hold_workers", on)


@functools.total_ordering
class Entity(Handle):
    """Two handles from one address space are equal if they stand for the same thing."""

    _release: ClassVar[str]
    _compare: ClassVar[str]
    _copy: ClassVar[str]

    def __init__(self, space: AddressSpace, pointer: c_void_p) -> None:
        self._space = space
        self._pointer = pointer
        space._releases[pointer.value] = self._release

    @classmethod
    def _copy_of(cls: type[E], space: AddressSpace, borrowed: object) -> E:
        pointer = c_void_p()
        space.library.call(cls._copy, borrowed, byref(pointer))
        return cls(space, pointer)

    def __copy__(self: E) -> E:
        return self._copy_of(self._space, self._as_parameter_)

    @property
    def space(self) -> AddressSpace:
        return self._space

    def close(self) -> None:
        pointer, self._pointer = self._pointer, None
        if pointer is not None and self._space._releases.pop(pointer.value, ""):
            self._space.library.call(self._release, pointer)

    def info(self) -> Any:
        raise NotImplementedError

    @functools.cached_property
    def id(self) -> int:
        """The library's id, which may be reused once this has ended."""
        return int(self.info().id)

    def _order(self, other: object) -> int | None:
        if not isinstance(other, type(self)) or other.space is not self.space:
            return None
        return int(self._get(c_int, self._compare, other._as_parameter_).value)

    def __eq__(self, other: object) -> bool:
        return self is other or self._order(other) == 0

    def __lt__(self, other: object) -> bool:
        order = self._order(other)
        if order is None:
            return NotImplemented
        return order < 0

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        try:
            name = str(self.id) if isinstance(self, Thread) else hex(self.id)
        except StaleHandle:
            name = "(stale)"
        return f"<gompd.{type(self).__name__} {name}>"


def _if_available(get: Callable[[], T]) -> T | None:
    try:
        return get()
    except Unavailable:
        return None


class Thread(Entity):
    scope = Scope.THREAD
    _release = "ompd_rel_thread_handle"
    _compare = "ompd_thread_handle_compare"
    _copy = "gompd_copy_thread_handle"

    def info(self) -> ThreadInfo:
        return self._record(ThreadInfo, "gompd_get_thread_info")

    def native_id(self, kind: ThreadIdKind) -> int:
        value = self.space._thread_id(kind)
        self._call("ompd_get_thread_id", kind, ctypes.sizeof(value), byref(value))
        return int(value.value)

    @functools.cached_property
    def id(self) -> int:
        """Its LWP."""
        return self.native_id(ThreadIdKind.LWP)

    def device(self) -> AddressSpace:
        """The address space that it runs in."""
        pointer = self._get(c_void_p, "ompd_get_device_from_thread")
        if pointer.value != self.space._as_parameter_.value:
            raise Unavailable("the thread runs in an address space that was not opened here")
        return self.space

    def state(self) -> tuple[State, int | None]:
        """Its state and wait id."""
        state = c_int64()
        wait_id = self._get(c_uint64, "ompd_get_state", byref(state))
        return State(state.value), wait_id.value or None

    def wait(self) -> WaitInfo:
        return self.space.wait(self.id)

    def region(self) -> Region | None:
        """Its innermost; None for an idle worker."""
        return _if_available(lambda: self._entity(Region, "ompd_get_curr_parallel_handle"))

    def task(self) -> Task | None:
        return _if_available(lambda: self._entity(Task, "ompd_get_curr_task_handle"))

    def loop(self) -> LoopInfo | None:
        """None unless it is known to be in a loop or sections construct that libgomp runs."""
        return _if_available(lambda: self._record(LoopInfo, "gompd_get_loop_info"))

    def number_in(self, region: Region) -> int:
        """Its number, or its ancestor's, in an enclosing region."""
        return int(self._get(c_int64, "gompd_get_thread_num_in", region._as_parameter_).value)


class Region(Entity):
    scope = Scope.PARALLEL
    _release = "ompd_rel_parallel_handle"
    _compare = "ompd_parallel_handle_compare"
    _copy = "gompd_copy_parallel_handle"

    def info(self) -> RegionInfo:
        return self._record(RegionInfo, "gompd_get_region_info")

    def outline(self, number: int = 0) -> RegionInfo:
        """As `info`, reading no member but the primary and the one with that number."""
        return self._record(RegionInfo, "gompd_get_region_outline", number)

    def enclosing(self) -> Region | None:
        """None for serial code."""
        return _if_available(lambda: self._entity(Region, "ompd_get_enclosing_parallel_handle"))

    def thread(self, number: int) -> Thread:
        return self._entity(Thread, "ompd_get_thread_in_parallel", _as_int(number))

    def implicit_task(self, number: int) -> Task:
        return self._entity(Task, "ompd_get_task_in_parallel", _as_int(number))

    def members(self, limit: int | None = None) -> list[Member]:
        def member(info: int, thread: int | None) -> Member:
            return Member(MemberInfo.from_address(info),
                          Thread._copy_of(self.space, thread) if thread else None)

        return self._list("gompd_for_each_member", member, limit)

    def running_tasks(self, limit: int | None = None) -> list[Task]:
        """Running and suspended tasks, implicit ones too."""
        return self._entities(Task, "gompd_for_each_running_task", limit)

    def pending_tasks(self, limit: int | None = None) -> list[Task]:
        """Queued, blocked, detached and offloaded tasks."""
        return self._entities(Task, "gompd_for_each_pending_task", limit)


def _as_int(number: int) -> int:
    if c_int(number).value != number:
        raise BadInput(f"there is no thread number {number}")
    return number


class Task(Entity):
    scope = Scope.TASK
    _release = "ompd_rel_task_handle"
    _compare = "ompd_task_handle_compare"
    _copy = "gompd_copy_task_handle"

    def info(self) -> TaskInfo:
        return self._record(TaskInfo, "gompd_get_task_info")

    def region(self) -> Region:
        return self._entity(Region, "ompd_get_task_parallel_handle")

    def generating(self) -> Task | None:
        """The task that created it; None for an initial task, or if that one has ended."""
        return _if_available(lambda: self._entity(Task, "ompd_get_generating_task_handle"))

    def scheduling(self) -> Task | None:
        """The task that is suspended beneath it on its thread."""
        return _if_available(lambda: self._entity(Task, "ompd_get_scheduling_task_handle"))

    def function(self) -> int:
        return int(self._get(abi.ompd_address_t, "ompd_get_task_function").address)

    def frames(self) -> tuple[TaskFrame, TaskFrame]:
        """Its exit frame and its enter frame."""
        frames = abi.ompd_frame_info_t(), abi.ompd_frame_info_t()
        self._call("ompd_get_task_frame", *map(byref, frames))
        leave, enter = (TaskFrame(frame.frame_address.address, FrameFlag(frame.frame_flag))
                        for frame in frames)
        return leave, enter

    def dependences(self, limit: int | None = None) -> list[DependenceInfo]:
        """What holds a blocked task."""
        return self._list("gompd_for_each_dependence", DependenceInfo.from_address, limit)
