"""Waits for a priority-inheriting mutex, which the kernel takes on the thread's behalf."""

import re

import pytest

from harness import Target, compile_program
from live.runtime.library_answers import ask

FUTEX_LOCK_PI, FUTEX_LOCK_PI2 = 6, 13
FUTEX_WAITERS = 1 << 31


@pytest.mark.parametrize("dump", [None, Target.gcore, Target.kernel_core],
                         ids=["live", "gcore", "kernel-core"])
def test_waiters_are_blocked_unless_timed(start, dump):
    target = start(compile_program("runtime/inheriting_mutex.c"), env={"MALLOC_ARENA_MAX": 1})
    target.wait_until_asleep()
    told = {name: int(number) for name, number in re.findall(r"^(\w+) (\d+)$", target.output, re.M)}
    lwps = [told["member"], told["plain"], told["timed"]]
    waits = ask(target, f"[space.wait(lwp) for lwp in {lwps}]", dump and dump(target))
    for wait in waits:
        assert (wait["kind"], wait["address"]) == ("foreign", told["mutex"])
        assert wait["futex_op"] in (FUTEX_LOCK_PI, FUTEX_LOCK_PI2)
        assert wait["value"] % 2**32 == FUTEX_WAITERS | told["holder"]
    assert [(wait["blocked"], wait["timed"]) for wait in waits] == [(1, 0), (1, 0), (0, 1)]
