"""What a debugger supplies so that the library can read a process."""

from __future__ import annotations

import abc
import contextlib
from typing import ContextManager, Iterable, Literal, Mapping, NamedTuple

from .errors import Unsupported, WriteError

NO_SYSCALL = -2
LIBGOMP_MARKER = "GOMP_PLUGIN_fatal"  # a function that only libgomp defines
# Where `variable_at` stops.
LOCK_TYPES = frozenset(("omp_lock_t", "omp_nest_lock_t", "pthread_mutex_t", "pthread_rwlock_t",
                        "pthread_cond_t", "sem_t", "std::mutex", "std::recursive_mutex",
                        "std::shared_mutex", "std::condition_variable"))


class Registers(NamedTuple):
    pc: int
    values: Mapping[int, int]  # by DWARF number; x86-64's rflags is 49
    syscall: int | None = None  # the kernel's record (orig_rax), or NO_SYSCALL


class Frame(NamedTuple):
    """A machine frame.  Inlined functions and deduced tail calls are not frames."""

    pc: int  # in outer frames, the return address
    sp: int
    interrupted: bool = False  # a signal stopped it, so `pc` is not a return address


class Symbol(NamedTuple):
    """The loaded file that holds an address and, if one covers it, the symbol."""

    module_start: int
    module_end: int
    start: int | None = None
    name: str = ""  # as in the symbol table


class ProcessInfo(NamedTuple):
    pid: int
    program: str
    is_core: bool = False
    local_pid: int | None = None  # for /proc, if it is alive on this machine


class LoadedFile(NamedTuple):
    path: str
    start: int
    end: int
    modified_ns: int = 0  # 0 unless the file is known to be the one that was loaded


class MemoryRange(NamedTuple):
    start: int
    end: int
    accessible: bool
    private: bool  # known not to be shared with another process


class Location(NamedTuple):
    function: str | None  # mangled or not
    file: str | None
    line: int


class Signal(NamedTuple):
    number: int
    lwp: int
    fault_address: int | None = None


class Guard(NamedTuple):
    """A local variable of a class type, with a member that points to a lock."""

    type: str  # without its scopes
    pc: int  # of its frame
    line: int  # of its declaration


class Target(abc.ABC):
    """One process or core file.

    A method returns None for what does not exist, and raises a gompd.Error to give the library
    that code.  Any other exception ends the library's call and comes out of it.
    """

    pointer_size: int = 8
    byte_order: Literal["little", "big"] = "little"
    architecture: str = ""  # as in RuntimeInfo; needed only to read a process without libgomp

    @abc.abstractmethod
    def read_memory(self, address: int, size: int) -> bytes:
        """All `size` bytes, or ReadError."""

    @abc.abstractmethod
    def lookup_symbol(self, name: str, module: str | None) -> int | None:
        """The address of a definition, never of an import.

        `module` is the path or base name of the loaded file to look in; None is any.
        """

    def write_memory(self, address: int, data: bytes) -> None:
        """Only the agent's events and serializing need this."""
        raise WriteError()

    def registers(self, lwp: int) -> Registers | None:
        return None

    def frame(self, lwp: int, index: int) -> Frame | None:
        """Index 0 is the innermost.  None past the outermost; Error where unwinding broke off."""
        return None

    def frame_register(self, lwp: int, index: int, number: int) -> int | None:
        """A register that calls preserve, by DWARF number, as it is in that frame."""
        return None

    def symbol_at(self, address: int) -> Symbol | None:
        return None

    def type_size(self, module_address: int, name: str) -> int | None:
        """The size of a struct or typedef in the loaded file that holds `module_address`."""
        return None

    def member(self, module_address: int, name: str, member: str) -> tuple[int, int] | None:
        """The offset and size of a member of that type, which may lie in an unnamed union."""
        return None

    def serving(self) -> ContextManager[object]:
        """Entered around each call of the library: the place to save and restore a selection."""
        return contextlib.nullcontext()

    # The library does not ask for the rest.  A Report does, and needs process_info, lwps and
    # loaded_files.

    def process_info(self) -> ProcessInfo:
        raise Unsupported("the target does not describe its process")

    def lwps(self) -> Iterable[int]:
        return ()

    def native_thread(self, lwp: int) -> tuple[str | None, int]:
        """Its name, and its LWP outside the process's own PID namespace."""
        return None, lwp

    def loaded_files(self) -> Iterable[LoadedFile]:
        return ()

    def memory_ranges(self) -> Iterable[MemoryRange]:
        """Not asked of a local process."""
        return ()

    def signals(self) -> Iterable[Signal]:
        """Those at which threads have stopped, or that made the core."""
        return ()

    def locations(self, pc: int) -> list[Location]:
        """The innermost inlined function first; the real one last, at the line of its call."""
        return []

    def variable_at(self, address: int) -> str | None:
        """As the source spells it, down to a lock but not into it: "cells[1].lock"."""
        return None

    def lock_paths(self, addresses: Iterable[int]) -> Mapping[int, str]:
        """Names for locks on the heap, through the variables that lead to them: "grid.locks[5]"."""
        return {}

    def guard_of(self, lwp: int, lock: int) -> Guard | None:
        """The outermost on that thread's stack."""
        return None
