"""Asking about a spinning thread at each instruction of its loop."""

import os

from harness import Unavailable, compile_program, wait_until
from harness.commands import stat_fields
from live.runtime.library_answers import ask

WAITS = ["barrier", "lock", "ordered", "doacross"]
_STEPS = 48  # once round the longest loop

_WALK = f"""
def walk():
    next(thread for thread in gdb.selected_inferior().threads() if thread.num == 2).switch()
    for _ in range({_STEPS}):
        gdb.execute("stepi", to_string=True)
        try:
            yield gompd.gdb.runtime().wait(gdb.selected_thread().ptid[1])
        except gompd.NeedsStateTracking:
            yield None
"""


def start_spinner(start, wait, libgomp=None):
    """A program whose second thread spins."""
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("libgomp spins only with a CPU for each thread")
    target = start(compile_program("runtime/spinners.c"), wait, libgomp=libgomp, agent=False,
                   env={"OMP_WAIT_POLICY": "active"})
    (spinner,) = set(target.threads()) - {target.pid}

    def user_ticks():
        return int(stat_fields(spinner)[11])

    # The way into the loop takes microseconds.
    before = user_ticks()
    wait_until(lambda: user_ticks() > before + 1, "the thread to spin")
    return target


def walk_spin_loop(target):
    """What libompd says of the spinning thread at each step: None if it withholds the wait."""
    return ask(target, "list(walk())", prelude=_WALK)


def assert_spins(answers, wait):
    seen = {answer and (answer["kind"], answer["blocked"], answer["spinning"])
            for answer in answers}
    assert seen == {(wait, True, True)}
    assert len({answer["address"] for answer in answers}) == 1
