"""What each sample says of each thread, in scenes where that never changes."""

import os
import signal
import sys

import pytest
from sampler_support import (SCENES, activities, assert_stacks, check_python_threads, play,
                             profile_of, rows, settle, stacks, team)

from harness import compile_program, mpi, ompstack, report, wait_for_report, wait_until
from harness.commands import stat_fields
from harness.compiler import llvm_runtime

SPINNING = ("serial", "late_worker", "late_primary", "critical", "lock", "ordered", "taskwait")


@pytest.mark.parametrize("scene, policy", [*((scene, "passive") for scene in SCENES),
                                           *((scene, "active") for scene in SPINNING)])
def test_scene(start, scene, policy):
    assert_stacks(play(start, scene, policy=policy), SCENES[scene])


@pytest.mark.parametrize("scene", ["late_worker", "critical"])
def test_frames_that_need_a_sleepers_frame_pointer(start, scene):
    assert_stacks(play(start, scene, "-O0"), SCENES[scene])


def test_with_the_agent(start):
    assert_stacks(play(start, "critical", agent=True), SCENES["critical"])


@pytest.mark.parametrize("scene", ["late_worker", "last_task", "nested"])
def test_constructs_are_a_reports_regions(start, scene):
    pid = play(start, scene)
    places = [{(each["function"], each["file"], each["line"]) for each in found if each["function"]}
              for found in (profile_of(pid)["regions"], report(pid)["regions"])]
    assert places[0] == places[1] and len(places[0]) == 1 + (scene == "nested")


@pytest.mark.parametrize("policy, spinning", [("active", 0.5), ("passive", 0)])
def test_waiters_spin_or_sleep(start, policy, spinning):
    if len(os.sched_getaffinity(0)) < 2:
        spinning = 0
    total = profile_of(play(start, "late_worker", policy=policy))["total"]
    assert total["spinning"] == pytest.approx(spinning, abs=total["unknown"] + 0.01)


def test_a_stripped_program_has_distinct_constructs(start):
    regions = profile_of(play(start, "nested", "-s"))["regions"]
    names = {row["function"] for row in regions if row["barrier"] > 0.2}
    assert len(names) == 2 and all("activities" in name and "0x" in name for name in names)


def test_a_large_team_is_examined_in_part(start):
    pid = settle(start(activities(), "late_primary", env=team(size=200)), 199)
    profile = profile_of(pid)
    (row,) = rows(profile)
    assert (row["team_size"], profile["most_threads"]) == (200, 200)
    assert row["barrier"] + row["unknown"] == pytest.approx(199 / 200, abs=0.005)
    assert row["barrier"] > 0.5 and 0 < row["work"] <= 0.006


def test_threads_that_are_not_openmps_do_not_thin_out_the_samples(start):
    target = start(activities(), "late_worker", env={**team(), "SLEEPERS": 500})
    profile = profile_of(settle(target, 1))
    assert profile["most_threads"] == 2
    assert profile["total"]["work"] + profile["total"]["unknown"] == pytest.approx(0.5, abs=0.1)


def test_fortran(start):
    target = start(compile_program("profile/activities.f90", "-fno-inline"), env=team())
    assert_stacks(settle(target, 1), ["main activities solve solve{} toil",
                                      "main activities solve solve{} [lock: critical(tally)]"])


def test_a_renamed_copy_of_libgomp_beside_the_systems(start):
    (row,) = rows(profile_of(start(compile_program("cases/two_libgomp_copies.c")).pid))
    assert (row["team_size"], row["barrier"], row["idle"]) == (3, 0, 0)
    assert row["work"] > 0.5


def test_the_lock_of_rand(start):
    """Its waiters sleep only while the holder has lost its CPU, or is on another."""
    pid = start(activities(), "random_numbers", env=team(size=8)).pid
    seen = wait_until(lambda: {stack for stack in stacks(pid, 0.2) if "[lock" in stack})
    assert all(stack.endswith(("[lock: the lock of rand]", "[lock: the lock of random]"))
               for stack in seen)


def test_python_threads_with_pools_and_the_gil(start):
    check_python_threads(start, sys.executable)


def test_time_in_mpi_is_told_from_other_work():
    program = mpi.OPEN_MPI.compile("profile/receiver.c")
    with mpi.OPEN_MPI.launch(2, program, env=team()) as job:
        wait_for_report(job.ranks[0], lambda process: process["threads"][0]["mpi_call"])
        totals = [profile_of(rank)["total"] for rank in job.ranks]
    assert totals[0]["mpi"] + totals[0]["unknown"] == pytest.approx(0.5, abs=0.1)
    assert totals[0]["mpi"] > 0.25 and totals[1]["mpi"] == 0


def test_llvms_runtime_gets_no_shares(start, tmp_path):
    (tmp_path / "libgomp.so.1").symlink_to(llvm_runtime())
    target = start(activities(), "late_worker", env=team(), libgomp=tmp_path)
    result = ompstack("profile", "--duration", 0.2, target.pid, status=None)
    assert "LLVM" in result.stdout + result.stderr and "barrier" not in result.stdout


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_without_a_stop_a_thread_on_a_cpu_is_not_said_to_work(start, policy):
    profile = profile_of(play(start, "late_worker", policy=policy), "--no-stop")
    assert profile["total"]["barrier"] == pytest.approx(0.5)
    assert profile["total"]["unknown"] == pytest.approx(0.5)
    assert any("spinning for a lock" in note for note in profile["notes"])


def test_time_that_the_process_is_stopped_for_does_not_count(start):
    pid = play(start, "late_worker")
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(stat_fields(lwp)[0] == "T" for lwp in os.listdir(f"/proc/{pid}/task")))
    result = ompstack("profile", "--folded", "--duration", 0.1, pid, status=None)
    assert "toil" not in result.stdout and "stopped" in result.stderr
    assert stat_fields(pid)[0] == "T"
    os.kill(pid, signal.SIGCONT)
    assert_stacks(pid, SCENES["late_worker"])
