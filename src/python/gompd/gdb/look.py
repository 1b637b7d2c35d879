"""One command's look at the stopped program."""

from __future__ import annotations

import contextlib
import functools
import itertools
from typing import Callable, Iterator, NamedTuple, TypeVar, cast

from ..enums import Role
from ..errors import Error, Incomplete, NeedsStateTracking, Unavailable
from ..handles import Region, Thread
from ..records import RegionInfo, ThreadInfo, WaitInfo
from .places import Place, Places
from .process import Process, Runtime, selected_process
from .stacks import thread_id
from .variables import Variables

T = TypeVar("T")

MAX_FRAMES_TO_PROGRAM = 64  # from a thread's innermost frame to the first that is the program's


class OmpThread(NamedTuple):
    runtime: Runtime
    handle: Thread
    info: ThreadInfo


class OmpRegion(NamedTuple):
    number: int  # as shown to the user
    runtime: Runtime
    handle: Region
    info: RegionInfo


class Look:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.target = process.target
        self.stacks = self.target.stacks
        self.runtimes = process.runtimes()
        self.places = Places(self.target.modules)
        self.variables = Variables(self.target)
        self.incomplete = False
        self._waits: dict[tuple[int, Runtime], WaitInfo | None] = {}

    def listed(self, function: Callable[..., list[T]], *arguments: object) -> list[T]:
        """What an iterator reached, even if that was not all."""
        try:
            return function(*arguments)
        except Incomplete as error:
            self.incomplete = True
            return cast("list[T]", error.partial)

    def readable(self, read: Callable[[], T]) -> T | None:
        """One damaged structure should not hide the others."""
        try:
            return read()
        except (Unavailable, NeedsStateTracking):
            return None
        except Error:
            self.incomplete = True
            return None

    @functools.cached_property
    def regions(self) -> dict[int, OmpRegion]:
        """By the library's id; a parent comes before its children."""
        regions: dict[int, OmpRegion] = {}
        for runtime in self.runtimes:
            for handle in self.listed(runtime.space.regions):
                info = self.readable(handle.info)
                if info is not None:
                    regions[info.id] = OmpRegion(len(regions) + 1, runtime, handle, info)
        return regions

    def roles_of(self, lwp: int) -> list[OmpThread]:
        """What a thread is to each copy of libgomp that it is in a region of; else to one."""
        roles = []
        for runtime in self.runtimes:
            handle = self.readable(functools.partial(runtime.space.thread, lwp))
            info = None if handle is None else self.readable(handle.info)
            if handle is not None and info is not None:
                roles.append(OmpThread(runtime, handle, info))
        roles.sort(key=lambda role: not role.info.used_openmp)
        return [role for role in roles if role.info.level] or roles[:1]

    def wait_of(self, lwp: int, runtime: Runtime) -> WaitInfo | None:
        if (lwp, runtime) not in self._waits:
            self._waits[lwp, runtime] = self.readable(functools.partial(runtime.space.wait, lwp))
        return self._waits[lwp, runtime]

    def thread_name(self, lwp: int) -> str:
        thread = self.stacks.threads.get(lwp)
        return f"LWP {lwp}" if thread is None else f"thread {thread_id(thread)}"

    def regions_of(self, thread: OmpThread) -> Iterator[OmpRegion]:
        """The innermost first, and serial code last."""
        region = self.regions.get(thread.info.region or 0)
        for _ in self.regions:
            if region is None:
                return
            yield region
            region = self.regions.get(region.info.parent or 0)

    def start_level(self, region: OmpRegion) -> int | None:
        """GDB's number, on the primary thread, for the first frame outside the region."""
        if region.info.primary is None or region.info.start_frame is None:
            return None
        return self.stacks.level_of(region.info.primary, region.info.start_frame)

    def selected_thread(self) -> OmpThread:
        lwp = self.stacks.selected_lwp
        if lwp is None:
            raise Unavailable('The selected thread has ended: choose another with "thread".')
        roles = self.roles_of(lwp)
        if not roles:
            raise Unavailable(f'{self.thread_name(lwp).capitalize()} is not an OpenMP thread: see '
                              '"info omp threads".')
        if len(roles) > 1:  # the innermost region is that of the first runtime on the stack
            for frame in self.stacks.frames(lwp):
                for role in roles:
                    if self.target.modules.at(frame.pc) is role.runtime.module:
                        return role
        return roles[0]

    def selected_member(self) -> OmpThread:
        """The selected thread, which must not be idle."""
        thread = self.selected_thread()
        if thread.info.idle:
            name = self.thread_name(thread.info.lwp).capitalize()
            raise Unavailable(f"{name} is an idle worker, in no team.")
        return thread

    def selected_region(self) -> OmpRegion:
        """The innermost region around the selected frame, which may be serial code."""
        thread, level = self.selected_member(), self.stacks.selected_level()
        for region in self.regions_of(thread):
            start = self.start_level(region) if region.info.primary == thread.info.lwp else None
            if start is None or level < start or not region.info.level:
                return region
        raise Unavailable("The thread's team is forming or ending, and cannot be read just now.")

    def selected_team(self) -> OmpRegion:
        region = self.selected_region()
        if not region.info.level:
            raise Unavailable("The selected frame is in serial code, outside any parallel region.")
        return region

    @functools.cached_property
    def _agent_ranges(self) -> list[range]:
        agents = (self.readable(runtime.space.agent_info) for runtime in self.runtimes)
        return [range(agent.module_start or 0, agent.module_end or 0) for agent in agents if agent]

    @functools.cached_property
    def is_runtime(self) -> Callable[[int], bool]:
        """Tells libgomp's and the agent's code from the rest; it stays usable after the look."""
        spaces, agents = [runtime.space for runtime in self.runtimes], self._agent_ranges

        @functools.lru_cache(maxsize=None)
        def is_runtime(pc: int) -> bool:
            with contextlib.suppress(Unavailable):
                return (any(pc in agent for agent in agents)
                        or any(space.is_runtime_code(pc) for space in spaces))
            return False

        return is_runtime

    def is_program(self, pc: int) -> bool:
        """Neither the runtime's code nor the system's."""
        module = self.target.modules.at(pc)
        return not (module is not None and module.is_system or self.is_runtime(pc))

    def place_of(self, thread: OmpThread | None, lwp: int) -> Place | None:
        """Where a thread is in the program's own code."""
        region = self.regions.get(thread.info.region or 0) if thread else None
        # A body that ends in a call leaves no frame, and the frames outside it are no substitute.
        inside = region.info.start_frame if region and region.info.primary == lwp else None
        frames = itertools.islice(self.stacks.frames(lwp), inside or MAX_FRAMES_TO_PROGRAM)
        for index, frame in enumerate(frames):
            pc = frame.pc if index == 0 or frame.interrupted else frame.pc - 1
            if self.is_program(pc):
                place = self.places.at(pc)
                # A static link has the C library's start-up code in the program's own file.
                worker = thread is not None and thread.info.role != Role.INITIAL
                return None if worker and place.function == "start_thread" else place
        return None


@contextlib.contextmanager
def looking() -> Iterator[Look]:
    process = selected_process()
    with process.target.stopped(), contextlib.ExitStack() as frozen:
        look = Look(process)
        for runtime in look.runtimes:
            frozen.enter_context(runtime.space.frozen())
        yield look
