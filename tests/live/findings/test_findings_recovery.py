"""A wait that can still end is no deadlock, and a thread is credited with its own progress only."""

import pytest

from harness import compile_program, ompstack, report, wait_for_report


@pytest.fixture(scope="module")
def recover():
    return compile_program("findings/recover.c")


def in_pause(thread):
    return any("pause" in (frame["function"] or "") for frame in thread["frames"])


def test_run_spares_a_program_that_its_own_timer_wakes(recover):
    assert ompstack("run", "--", recover, "timer").stdout == "finished\n"


def test_a_mutex_that_another_thread_may_unlock_is_no_deadlock(start, recover):
    target = start(recover, "mutex")
    process = wait_for_report(
        target.pid, lambda each: sum(bool(thread["blocked"]) for thread in each["threads"]) == 2)
    assert process["verdict"] in ("stalled", "running")
    target.send()
    assert target.wait() == 0


def test_samples_do_not_credit_a_stuck_member_with_the_loops_progress(start, recover):
    target = start(recover, "loop")
    wait_for_report(target.pid, lambda each: any(map(in_pause, each["threads"])))
    process = report("--samples", 3, "--interval", 0.1, target.pid)
    (stuck,) = filter(in_pause, process["threads"])
    assert stuck["loop"]["schedule"] == "dynamic"
    assert stuck["progress"] != "moved"


def test_run_can_confirm_without_a_stop():
    program = compile_program("cases/barrier_skipped.c")
    assert "DEADLOCK" in ompstack("run", "--no-stop", "--", program, status=124).stderr


def test_a_barrier_that_a_working_member_may_cancel_is_no_deadlock(start):
    target = start(compile_program("findings/library_waits.cc"), "cancel",
                   env={"OMP_CANCELLATION": "true"})
    process = wait_for_report(
        target.pid, lambda each: sum(bool(thread["blocked"]) for thread in each["threads"]) == 2)
    assert process["verdict"] == "running"
    target.send()
    assert target.wait() == 0
