"""Forks, jumps, starved tasks, loops, stops and overruns.  The matrix has their variants."""

import os
import signal
import subprocess

import pytest
from stuck_scenes import FORKS, HUGE_STACKS, SCENES, TEAMS, named, steady_kinds

from harness import compile_program, report, wait_for_report, wait_until
from harness.commands import stat_fields


@pytest.mark.parametrize("scene", SCENES, ids=str)
def test_scene(start, scene):
    scene.await_answer(scene.start(start))


def test_a_child_whose_workers_stacks_are_unmapped_crashes(start):
    target = start(compile_program(FORKS, "-lm"), "fork_then_stacks_unmapped", dumps_core=True,
                   env={"OMP_NUM_THREADS": 2, **HUGE_STACKS})
    process = report(target.kernel_core(), target.program)
    assert (process["verdict"], steady_kinds(process)) == ("crash", ["fork-after-parallel"])
    assert "forked after a parallel region" in process["summary"]


def test_a_body_that_the_program_calls_itself_is_not_abandoned(start):
    target = start(compile_program("findings/direct_body.c"),
                   env={"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive"})
    target.wait_until_asleep()
    assert steady_kinds(report(target.pid)) == ["straggler"]


def all_in_state(target, state):
    return all(stat_fields(lwp)[0] == state for lwp in target.threads())


@pytest.mark.parametrize("name, verdict, others", [
    ("stack_nearly_full", "stalled", []),
    ("tasks_block_beside_a_thread", "stalled", []),
    ("jump_then_barrier", "deadlock", ["region-abandoned"]),
])
def test_a_stopped_process_is_told_and_stays_stopped(start, name, verdict, others):
    (scene,) = named(name)
    target = scene.start(start)
    target.wait_until_asleep()
    os.kill(target.pid, signal.SIGSTOP)
    for options in ([], ["--no-stop"]) if not others else ([],):
        wait_until(lambda: all_in_state(target, "T"))
        process = report(*options, target.pid)
        assert process["verdict"] == verdict
        assert steady_kinds(process) == [*others, "process-stopped"]
        assert f"kill -CONT {target.pid}" in process["findings"][-1]["remedy"]
    wait_until(lambda: all_in_state(target, "T"))
    os.kill(target.pid, signal.SIGCONT)
    assert scene.await_answer(target)["suspension"] is None


@pytest.mark.unsanitized
def test_a_debugger_holds_it(start):
    (scene,) = named("stack_nearly_full")
    target = scene.start(start)
    with subprocess.Popen(["gdb", "-nx", "-q", "-readnever", "-p", str(target.pid)],
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as debugger:
        wait_until(lambda: all_in_state(target, "t"))
        process = wait_for_report(target.pid, lambda each: each["suspension"], "--no-stop")
    assert steady_kinds(process) == ["process-stopped"]
    assert process["suspension"]["tracer"] == debugger.pid


@pytest.mark.parametrize("scene", ["jump_from_task", "jump_and_overwrite_task"])
def test_a_task_that_was_left_by_a_jump_gives_no_icvs(start, scene):
    target = start(compile_program(TEAMS, "-lm"), scene, env={"OMP_NUM_THREADS": 2})
    process = wait_for_report(target.pid, lambda each: steady_kinds(each) == ["region-abandoned"])
    (runtime,) = process["runtimes"]
    primary, worker = process["threads"]
    assert "nthreads-var" not in {**runtime["icvs"], **primary["icvs"]}
    assert worker["icvs"]["nthreads-var"] == 2
