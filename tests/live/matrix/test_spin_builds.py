"""Spin loops as other compiler options leave them: a wait is right, or it is withheld."""

import pytest

from harness import ompstack, report
from live.matrix.platforms import stripped
from live.runtime.spin_walk import WAITS, assert_spins, start_spinner, walk_spin_loop


@pytest.mark.parametrize("build", ["unoptimized", "unrolled"])
@pytest.mark.parametrize("wait", WAITS)
def test_every_instruction_shows_the_wait(start, wait, build):
    assert_spins(walk_spin_loop(start_spinner(start, wait, stripped(build))), wait)


def test_a_loop_that_is_not_understood_is_withheld(start):
    target = start_spinner(start, "lock", stripped("protected"))
    assert set(walk_spin_loop(target)) == {None}
    (spinner,) = (thread for thread in report(target.pid)["threads"] if thread["lwp"] != target.pid)
    assert (spinner["state"], spinner["wait"]) == (None, None)
    text = ompstack(target.pid).stdout
    assert "working" not in text
    assert "may be waiting" in text
