"""A spinning thread waits, at whichever instruction it is stopped."""

import pytest

from live.runtime.spin_walk import WAITS, assert_spins, start_spinner, walk_spin_loop


@pytest.mark.parametrize("wait", WAITS)
def test_every_instruction_of_a_spin_loop_shows_the_wait(start, wait):
    assert_spins(walk_spin_loop(start_spinner(start, wait)), wait)
