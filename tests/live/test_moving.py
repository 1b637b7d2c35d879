"""One client follows a program that is stopped at arbitrary moments and runs on in between."""

import ctypes
import os
import random
import signal
import struct
from contextlib import contextmanager

import pytest

from harness import wait_until
from harness.commands import stat_fields
from live.oracle import Client, LiveImage, Truth
from live.oracle.client import LWP, PARALLEL, TASK, THREAD
from live.oracle.scenes import Scene

SLOT, SLOTS = struct.Struct("4x6i"), 16
STOPS, STEPS = 150, 20000
PTRACE_SINGLESTEP, PTRACE_SEIZE, PTRACE_INTERRUPT = 9, 0x4206, 0x4207
WAIT_ALL = 0x40000000
# Memory that is fresh or freed holds garbage, so that trusting it shows.
POISON = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165"}


@contextmanager
def stopped(target):
    def has_stopped():
        assert target.process.poll() is None, target.output
        try:
            lwps = target.threads()
            return all(stat_fields(lwp)[0] == "T" for lwp in lwps) and lwps == target.threads()
        except (FileNotFoundError, ProcessLookupError):
            return False

    os.kill(target.pid, signal.SIGSTOP)
    wait_until(has_stopped, "every thread to stop")
    yield
    os.kill(target.pid, signal.SIGCONT)


def outward(client, scope, handle, step):
    chain = []
    while handle:
        chain.append(handle)
        handle = client.get(scope, step, handle)
    return chain


def ask(client, icvs, lwp):
    """What a slot would hold, or None if it is withheld.  No call may fail in another way."""

    def number(handle, name):
        return client.number(handle, icvs[name][0])[1]

    thread = client.thread(LWP, lwp)
    if not thread:
        return None
    client.state(thread)
    regions = outward(client, PARALLEL, client.get(PARALLEL, "get_curr_parallel_handle", thread),
                      "get_enclosing_parallel_handle")
    tasks = outward(client, TASK, client.get(TASK, "get_curr_task_handle", thread),
                    "get_generating_task_handle")
    if not regions or not tasks:
        return None
    levels = [number(region, "levels-var") for region in regions]
    assert levels == list(range(levels[0], -1, -1))[:len(levels)], levels
    if levels[-1]:
        return None
    size, own = number(regions[0], "team-size-var"), number(thread, "thread-num-var")
    for other in range(size):
        member = client.get(THREAD, "get_thread_in_parallel", regions[0], other)
        assert not member or (client.thread_id(member, LWP) == lwp) == (other == own)
    return [len(regions) - 1, own, size, number(tasks[0], "explicit-task-var"),
            number(thread, "nthreads-var")]


class WatchedImage(LiveImage):
    """Remembers what was read, since no answer can change while all of that stays the same."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.seen = {}

    def read(self, address, size):
        self.seen[address, size] = super().read(address, size)
        return self.seen[address, size]

    def has_changed(self):
        return any(LiveImage.read(self, *where) != data for where, data in self.seen.items())


class Follower:
    def __init__(self, client, target):
        self.client, self.target = client, target
        self.icvs = client.icvs()
        self.slots = client.image.lookup("slots", None)
        self.looks, self.kinds_seen, self.recorded = 0, set(), {}

    def look(self):
        image = self.client.image
        image.seen.clear()
        slots = SLOT.iter_unpack(image.read(self.slots, SLOTS * SLOT.size))
        recorded = self.recorded = {lwp: facts for lwp, *facts in slots if lwp}
        for lwp in self.target.threads():
            answer = ask(self.client, self.icvs, lwp)
            assert answer == recorded.get(lwp, answer), f"thread {lwp}"
        self.kinds_seen.update((level, explicit) for level, _, _, explicit, _ in recorded.values())
        self.looks += 1

    def has_seen_everything(self):
        return self.kinds_seen >= {(1, 0), (1, 1), (2, 0), (2, 1)}


@contextmanager
def following(start, *arguments, **settings):
    scene = Scene("moving", "moving.c")
    target = start(scene.build(), *arguments, env=scene.environment({**POISON, **settings}))
    with Client(WatchedImage(Truth(target.output, target.program), target.pid)) as client:
        yield Follower(client, target)


def test_answers_are_right_at_any_stop(start):
    with following(start) as follower:

        def look():
            with stopped(follower.target):
                follower.look()
            return follower.has_seen_everything()

        while follower.looks < STOPS:
            look()
        wait_until(look, "implicit and explicit tasks at both levels")


def test_the_slot_of_a_worker_that_has_yet_to_start_is_not_followed(start):
    with following(start, "forming") as follower:
        follower.target.wait_until_asleep()
        (owner,) = set(follower.target.threads()) - {follower.target.pid}
        assert ask(follower.client, follower.icvs, owner)[:3] == [1, 0, 2]


def ptrace(request, lwp, libc=ctypes.CDLL(None, use_errno=True)):
    assert libc.ptrace(request, lwp, None, None) == 0, os.strerror(ctypes.get_errno())


def interrupt(lwp):
    ptrace(PTRACE_INTERRUPT, lwp)
    os.waitpid(lwp, WAIT_ALL)


def step(lwp):
    """Runs one instruction, unless that is a system call that sleeps."""
    ptrace(PTRACE_SINGLESTEP, lwp)
    while os.waitpid(lwp, WAIT_ALL | os.WNOHANG)[0] == 0:
        if stat_fields(lwp)[0] == "S":
            return interrupt(lwp)
        os.sched_yield()


@contextmanager
def stepping(start):
    """Gives a follower, and the primary and the worker, which stand still."""
    with following(start, "stepped", OMP_WAIT_POLICY="active") as follower:
        target = follower.target
        wait_until(lambda: len(target.threads()) == 3, "the team to start")
        # The kernel lists them in the order of their births.
        _, *team = map(int, os.listdir(f"/proc/{target.pid}/task"))
        for lwp in team:
            ptrace(PTRACE_SEIZE, lwp)
            interrupt(lwp)
        try:
            follower.look()
            yield follower, team
        finally:
            # Released, a thread could still die of the trap of a step that was interrupted.
            os.kill(target.pid, signal.SIGKILL)
            for lwp in team:
                os.waitpid(lwp, WAIT_ALL)


def step_and_look(follower, lwp):
    step(lwp)
    if follower.client.image.has_changed():
        follower.look()


def test_answers_are_right_after_every_instruction(start):
    choices = random.Random(0)
    with stepping(start) as (follower, team):
        steps = 0
        while steps < STEPS or not follower.has_seen_everything():
            lwp, count = choices.choice(team), choices.choice([3, 30, 300])
            for _ in range(count):
                step_and_look(follower, lwp)
            steps += count
            assert steps < 10 * STEPS, f"only {follower.kinds_seen} were met"


def test_a_worker_stays_at_work_while_its_primary_starts_and_ends_a_nested_team(start):
    with stepping(start) as (follower, (primary, worker)):

        def level_of(lwp):
            return follower.recorded.get(lwp, [None])[0]

        def nests():
            """Steps the primary alone, from its work in the outer team to its next."""
            levels = []
            for _ in range(STEPS // 5):
                step_and_look(follower, primary)
                if level_of(primary) not in (None, *levels[-1:]):
                    levels.append(level_of(primary))
                if levels == [1, 2, 1]:
                    return True
            return False

        # The worker goes faster, so that it begins its work before the primary is far into its own.
        is_new_team = False
        for turn in range(10 * STEPS):
            step_and_look(follower, worker if turn % 3 else primary)
            is_new_team |= level_of(primary) == 0
            if is_new_team and level_of(worker) == 1:
                if nests():
                    return
                is_new_team = False
        pytest.fail("the primary never nested while the worker was at work")
