"""What each sample says of each thread, in scenes where that never changes."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from command_support import PROFILE, wait_for_samples
from sampler_support import (SCENES, activities, assert_stacks, check_python_threads, play,
                             profile_of, rows, sample, settle, stacks, team)

from harness import (compile_program, environment, mpi, ompstack, products, report, wait_for_report,
                     wait_until)
from harness.commands import stat_fields
from harness.compiler import llvm_runtime
from harness.confine import on_cpus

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


def test_cplusplus(start):
    target = start(compile_program("profile/activities.cc"), env=team())
    body = "main model::Grid<double>::solve() model::Grid<double>::solve(){}"
    # What lies between is the C++ library's, and differs by release.
    seen = wait_until(lambda: [stack for stack in stacks(settle(target, 1), 0.1)
                               if stack.startswith(body) and stack.endswith("[lock: guard]")])
    assert all("std::mutex::lock()" in stack for stack in seen)
    wait_until(lambda: f"{body} model::Grid<double>::toil()" in stacks(target.pid, 0.1))


def test_a_primary_that_starts_threads_is_at_its_regions_barrier(start):
    pid = start(activities(), "changing_team", env=team()).pid
    folded = wait_until(lambda: (text := sample(pid, 0.3, "--folded")).count("[barrier]") and text)
    for line in folded.splitlines():
        if "[parallel" in line:
            assert "pthread_create" not in line and "[lock" not in line, line


def is_too_short(pid):
    return any("too short" in (row["withheld"] or "") for row in profile_of(pid)["regions"])


def test_long_regions_are_split_without_a_spare_cpu(start):
    with on_cpus(1):
        pid = start(compile_program("profile/timed.c"), "mixed", 1000, env=team()).pid
        assert not is_too_short(pid)


def test_short_regions_are_not(start):
    """Unless a busy machine has given them so little of the CPU that they were not short."""
    with on_cpus(1):
        began = time.monotonic()
        pid = start(compile_program("profile/timed.c"), "brief", 1000, env=team()).pid

        def is_stretched():
            used = sum(map(int, stat_fields(pid)[11:13])) / os.sysconf("SC_CLK_TCK")
            elapsed = time.monotonic() - began
            return elapsed > 3 and used < elapsed / 2

        wait_until(lambda: is_too_short(pid) or is_stretched())


def test_short_regions_are_split_from_a_cpu_that_the_program_may_not_use(start):
    with on_cpus(1):
        pid = start(compile_program("profile/timed.c"), "brief", 1000, env=team()).pid
    with on_cpus(2):
        assert not is_too_short(pid)


def test_a_worker_that_takes_the_place_of_another_is_seen(start):
    pid = start(compile_program("profile/renewed_teams.c"), env=team()).pid

    def sees_both_threads():
        """Each tick finds a new worker.  On a busy machine it may not have started yet."""
        profile = json.loads(ompstack("profile", "--json", "--rate", 15, "--duration", 1.5,
                                      pid).stdout)["profile"]
        return profile["thread_seconds"] > 1.75 * profile["seconds"]

    wait_until(sees_both_threads)


def test_a_renamed_copy_of_libgomp_beside_the_systems(start):
    (row,) = rows(profile_of(start(compile_program("cases/two_libgomp_copies.c")).pid))
    assert (row["team_size"], row["barrier"], row["idle"]) == (3, 0, 0)
    assert row["work"] > 0.5


@pytest.mark.parametrize("scene, functions", [("random_numbers", ("rand", "random")),
                                              ("allocations", ("malloc",))])
def test_a_lock_of_the_c_library(start, scene, functions):
    """Its waiters sleep only while the holder has lost its CPU, or is on another."""
    pid = start(activities(), scene, env=team(size=8)).pid
    seen = wait_until(lambda: {stack for stack in stacks(pid, 0.2) if "[lock" in stack})
    endings = tuple(f"[lock: the lock of {function}]" for function in functions)
    assert all(stack.endswith(endings) for stack in seen), seen


def test_python_threads_with_pools_and_the_gil(start):
    check_python_threads(start, sys.executable)


def test_python_code_that_takes_the_address_of_other_code_has_its_own_name(start):
    library = activities("-shared", "-fPIC", name="libactivities.so", traceable=False)
    target = start(sys.executable, products.PROGRAMS / "profile/recompiled.py", library, env=team())
    with subprocess.Popen([*PROFILE, "--folded", "--rate", "1000", str(target.pid)], text=True,
                          env=environment(), stdout=subprocess.PIPE) as profiler:
        try:
            for number in range(100, 105):
                target.wait_for_output(f"^in {number}$")
                wait_for_samples(target.pid)
                target.send()
        finally:
            profiler.terminate()
        folded = profiler.communicate()[0]
    assert all(f"step (made_{number}.py)" in folded for number in range(100, 105)), folded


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


def test_llvms_runtime_over_libgomp_gets_a_note(start):
    target = start(activities(), "late_worker", env={**team(), "LD_PRELOAD": str(llvm_runtime())})
    assert "loaded beside libgomp" in ompstack("profile", "--duration", 0.2, target.pid).stdout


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
