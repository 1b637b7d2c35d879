"""The headers' enumerations.  A member's name is the C name without its prefix."""

from __future__ import annotations

import enum


class Choice(enum.IntEnum):
    """An enumeration to which a newer library may add values."""

    @classmethod
    def _missing_(cls, value: object) -> Choice | None:
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_ = f"VALUE_{value}"
        member._value_ = value
        return member


class State(Choice):
    WORK_SERIAL = 0x000
    WORK_PARALLEL = 0x001
    WORK_REDUCTION = 0x002
    WORK_FREE_AGENT = 0x003
    WORK_INDUCTION = 0x004
    WAIT_BARRIER = 0x010
    WAIT_BARRIER_IMPLICIT_PARALLEL = 0x011
    WAIT_BARRIER_IMPLICIT_WORKSHARE = 0x012
    WAIT_BARRIER_IMPLICIT = 0x013
    WAIT_BARRIER_EXPLICIT = 0x014
    WAIT_BARRIER_IMPLEMENTATION = 0x015
    WAIT_BARRIER_TEAMS = 0x016
    WAIT_TASKWAIT = 0x020
    WAIT_TASKGROUP = 0x021
    WAIT_MUTEX = 0x040
    WAIT_LOCK = 0x041
    WAIT_CRITICAL = 0x042
    WAIT_ATOMIC = 0x043
    WAIT_ORDERED = 0x044
    WAIT_TARGET = 0x080
    WAIT_TARGET_MAP = 0x081
    WAIT_TARGET_UPDATE = 0x082
    IDLE = 0x100
    OVERHEAD = 0x101
    UNDEFINED = 0x102


class Scope(Choice):
    GLOBAL = 1
    ADDRESS_SPACE = 2
    THREAD = 3
    PARALLEL = 4
    IMPLICIT_TASK = 5
    TASK = 6
    TEAMS = 7
    TARGET = 8


class TeamGenerator(Choice):
    PROGRAM = 0
    PARALLEL = 1
    TEAMS = 2
    TARGET = 3


class FrameFlag(enum.IntFlag):
    RUNTIME = 0x00
    APPLICATION = 0x01
    CFA = 0x10
    FRAMEPOINTER = 0x20
    STACKADDRESS = 0x30


class ThreadIdKind(Choice):
    PTHREAD = 0
    LWP = 1


class LayoutSource(Choice):
    TABLE = 1
    TYPES = 2
    SYMBOLS = 3


class Role(Choice):
    INITIAL = 1
    POOL_WORKER = 2
    NESTED_WORKER = 3


class WaitKind(Choice):
    NONE = 0
    FOREIGN = 1
    BARRIER = 2
    TEAM_CHANGE = 3
    DOCK = 4
    TASKWAIT = 5
    DEPENDENCES = 6
    TASKGROUP = 7
    EVENT = 8
    ORDERED = 9
    DOACROSS = 10
    CRITICAL = 11
    ATOMIC = 12
    LOCK = 13
    NEST_LOCK = 14
    INTERNAL = 15


class BarrierKind(Choice):
    UNKNOWN = 0
    REGION_END = 1
    INNER = 2
    WORKSHARE = 3
    CALL = 4


class Presence(Choice):
    PRESENT = 1
    PENDING = 2
    EXITED = 3
    LOST_IN_FORK = 4


class TaskKind(Choice):
    INITIAL = 1
    IMPLICIT = 2
    UNDEFERRED = 3
    DEFERRED = 4


class TaskState(Choice):
    RUNNING = 1
    SUSPENDED = 2
    QUEUED = 3
    BLOCKED = 4
    DETACHED = 5
    OFFLOADED = 6


class Schedule(Choice):
    STATIC = 1
    DYNAMIC = 2
    GUIDED = 3


class Event(Choice):
    EXPLICIT_BARRIER_ENTER = 1
    EXPLICIT_BARRIER_ALL_ENTERED = 2
    EXPLICIT_BARRIER_EXIT = 3
    IMPLICIT_BARRIER_ENTER = 4
    IMPLICIT_BARRIER_ALL_ENTERED = 5
    IMPLICIT_BARRIER_EXIT = 6
    TASKWAIT_ENTER = 7
    TASKWAIT_EXIT = 8
    ORDERED_BEGIN = 9
    ORDERED_ENTER = 10
    ORDERED_EXIT = 11
    CRITICAL_BEGIN = 12
    CRITICAL_ENTER = 13
    CRITICAL_EXIT = 14
    ATOMIC_BEGIN = 15
    ATOMIC_EXIT = 16
    SINGLE_BEGIN = 17
    TASK_CREATE = 18
    TASK_START = 19
    TASK_FINISH = 20
    THREAD_BEGIN = 21
    SINGLE_END = 22
    MASTER_BEGIN = 23
    MASTER_END = 24
    FLUSH = 25


class Construct(Choice):
    PARALLEL = 1
    TASK = 2
    TASKLOOP = 3
    TEAMS = 4
    TARGET = 5
