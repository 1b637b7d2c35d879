"""Programs that leave a construct without ending it: they run as they do alone, and libompd does
not take what they left for what they do."""

import os
import signal

import pytest

from agent_client import gompd, locate, open_space
from harness import compile_program, products, report
from test_agent_unchanged import both_ways

NOTICED = ["longjmp", "exception", "exit", "cancel", "swapcontext"]
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


@pytest.fixture(scope="module")
def escapes():
    return compile_program("agent/escapes.c", products.PROGRAMS / "agent/escapes_throw.cc",
                           "-lstdc++")


@pytest.mark.parametrize("way", [*NOTICED, "builtin"])
def test_the_program_ends_as_it_does_alone(escapes, way):
    for place in "region", "task", "critical", "loop":
        rounds = 1 if place == "critical" else 12
        assert both_ways(escapes, way, place) == (
            "sum 10 at level 1\n" * rounds + "all workers ran\n")


@pytest.mark.parametrize("way", NOTICED)
@pytest.mark.parametrize("place", ["region", "task"])
def test_a_body_that_was_left_keeps_its_function_and_has_no_frames(start, escapes, way, place):
    target = start(escapes, way, place, "park", agent=True, env=PASSIVE)
    target.wait_until_asleep()
    thread = open_space(target.pid).thread(target.pid)
    assert locate(target.pid, thread.region().info().function)[0] == "abandoned._omp_fn.0"
    assert locate(target.pid, thread.task().function())[0] == (
        f"abandoned._omp_fn.{int(place == 'task')}")
    with pytest.raises((gompd.Unavailable, gompd.NeedsStateTracking)):
        thread.task().frames()


def test_a_wait_that_a_signal_handler_left_is_over(start, escapes):
    target = start(escapes, "longjmp", "wait", "park", agent=True, env=PASSIVE)
    target.wait_until_asleep()
    thread = open_space(target.pid).thread(target.pid)
    assert thread.state()[0] == gompd.State.WAIT_LOCK

    os.kill(target.pid, signal.SIGUSR1)
    target.wait_for_output("^left")
    with pytest.raises(gompd.NeedsStateTracking):
        thread.state()
    (shown,) = report(target.pid)["threads"]
    assert shown["state"] == "work_serial"


def test_a_jump_within_a_task_costs_nothing_afterwards(start):
    target = start(compile_program("agent/interleaved.c"), "within", agent=True, env=PASSIVE)
    target.wait_until_asleep()
    assert open_space(target.pid).thread(target.pid).state()[0] == gompd.State.WAIT_LOCK


def test_regions_of_two_coroutines():
    assert both_ways(compile_program("agent/interleaved.c")).startswith(
        "first at level 1\nsecond at level 2\nfirst at level 2\n")


@pytest.mark.parametrize("scene, output", [("deep", "depth 6002\n"),
                                           ("no-memory", "depth 2\ndepth 31\n"),
                                           ("no-memory-for-league", "teams 2\nteams 20\n")])
def test_more_frames_than_a_thread_starts_with(scene, output):
    assert both_ways(compile_program("agent/interleaved.c"), scene) == output
