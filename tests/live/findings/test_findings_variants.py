"""The cases again: built otherwise, spinning, and under the agent."""

import pytest
from finding_cases import CASES, HANGING, named

SPINNING = {"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "active"}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_unoptimised(start, case):
    case.await_answer(case.start(start, "-O0"))


@pytest.mark.parametrize("case", [case for case in CASES if not case.args], ids=str)
def test_lightly_optimised(start, case):
    case.await_answer(case.start(start, "-O1"))


@pytest.mark.parametrize("case", [case for case in HANGING if case.any_team_size], ids=str)
def test_two_threads_that_spin(start, case):
    case.await_answer(case.start(start, env=SPINNING))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_under_the_agent(start, case):
    case.await_answer(case.start(start, agent=True))


@pytest.mark.parametrize("case", named("skipped_barrier", "crossed_nest_locks",
                                       "fork_then_same_team", "mutex_across_barrier",
                                       "lock_unset_by_outsider", "late_for_barrier"), ids=str)
def test_without_a_stop(start, case):
    process = case.await_answer(case.start(start), "--no-stop")
    assert process["torn"] and process["pause_ms"] is None
