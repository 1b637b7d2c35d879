"""Forks, jumps, starved tasks, loops and overruns: in cores and GDB, unoptimized, under the agent,
and on other releases of glibc and libgomp."""

import os
import signal

import pytest
from stuck_scenes import (FORK_SCENES, JUMP_SCENES, LOOP_SCENES, SCENES, STACK_SCENES, TASK_SCENES,
                          named)

from harness import wait_until
from harness.commands import stat_fields
from live.gdb.gdb_driver import gdb
from live.matrix.platforms import on_debian, on_glibc, stripped

REUSED_STACKS = named("fork_then_joined_thread", "fork_then_late_thread",
                      "fork_then_late_joined_thread", "worker_is_joined_then_thread-child")


@pytest.mark.parametrize("scene", SCENES, ids=str)
def test_unoptimized_and_in_a_core(start, scene):
    scene.check_everywhere(scene.start(start, "-O0", threads=3))


@pytest.mark.parametrize("scene", FORK_SCENES[::3] + JUMP_SCENES + TASK_SCENES[:1]
                         + LOOP_SCENES[:1] + STACK_SCENES[:1], ids=str)
def test_under_the_agent(start, scene):
    scene.await_answer(scene.start(start, agent=True))


@pytest.mark.parametrize("scene", REUSED_STACKS + named("jump_then_region", "stack_overrun"),
                         ids=str)
def test_newest_glibc(start, scene):
    scene.await_answer(scene.start(start, *on_debian("sid")))


@pytest.mark.parametrize("scene", named("fork_then_joined_thread", "fork_then_late_thread",
                                        "fork_then_late_joined_thread", "jump_then_region"),
                         ids=str)
def test_oldest_glibc(start, scene):
    scene.await_answer(scene.start(start, *on_glibc("2.17"), threads=3, libgomp=stripped(8)))


@pytest.mark.parametrize("scene", named("fork_then_exiting_thread",
                                        "worker_exits_then_thread-child"), ids=str)
def test_workers_that_are_detached(start, scene):
    scene.await_answer(scene.start(start, threads=3, libgomp=stripped(8)))


@pytest.mark.parametrize("scene", named("fork_then_late_thread", "jump_then_region",
                                        "tasks_block_on_condition", "stack_overrun"), ids=str)
def test_in_gdb(start, scene):
    target = scene.start(start)
    live = scene.await_answer(target)
    why = " ".join(gdb("omp why", arguments=["-p", target.pid])[0].split())
    assert f"{live['summary']} [{scene.findings[0]}] {live['findings'][0]['message']}" in why


def test_a_stopped_process_in_gdb(start):
    (scene,) = named("stack_nearly_full")
    target = scene.start(start)
    os.kill(target.pid, signal.SIGSTOP)
    wait_until(lambda: all(stat_fields(lwp)[0] == "T" for lwp in target.threads()))
    assert "[process-stopped]" in gdb("omp why", arguments=["-p", target.pid])[0]
