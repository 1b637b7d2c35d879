"""A binding of OMPD and gompd's extensions, for any debugger.  See docs/python.md.

Only the subpackages gompd.gdb and gompd.lldb import a debugger.
"""

from .enums import (BarrierKind, Construct, Event, FrameFlag, LayoutSource, Presence, Role,
                    Schedule, Scope, State, TaskKind, TaskState, TeamGenerator, ThreadIdKind,
                    WaitKind)
from .errors import (BadInput, CallbackError, Error, Incompatible, IncompatibleHandle, Incomplete,
                     NeedsStateTracking, NoMemory, ReadError, StaleHandle, Unavailable,
                     Unsupported, WriteError)
from .handles import AddressSpace, Icv, Member, Region, Task, TaskFrame, Thread
from .host import Report
from .library import Library
from .records import (AgentInfo, DependenceInfo, EntryPoint, EventInfo, LockInfo, LoopInfo,
                      MemberInfo, PoolInfo, RegionInfo, RuntimeInfo, TaskInfo, ThreadInfo, WaitInfo)
from .target import NO_SYSCALL, Frame, Registers, Symbol, Target

__all__ = [
    "AddressSpace", "AgentInfo", "BadInput", "BarrierKind", "CallbackError", "Construct",
    "DependenceInfo", "EntryPoint", "Error", "Event", "EventInfo", "Frame", "FrameFlag", "Icv",
    "Incompatible", "IncompatibleHandle", "Incomplete", "LayoutSource", "Library", "LockInfo",
    "LoopInfo", "Member", "MemberInfo", "NO_SYSCALL", "NeedsStateTracking", "NoMemory", "PoolInfo",
    "Presence", "ReadError", "Region", "RegionInfo", "Registers", "Report", "Role", "RuntimeInfo",
    "Schedule", "Scope", "StaleHandle", "State", "Symbol", "Target", "Task", "TaskFrame",
    "TaskInfo", "TaskKind", "TaskState", "TeamGenerator", "Thread", "ThreadIdKind", "ThreadInfo",
    "Unavailable", "Unsupported", "WaitInfo", "WaitKind", "WriteError",
]
