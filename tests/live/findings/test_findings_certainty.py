"""How certain a hang is, and what is said where a source cannot know that."""

import os
import shutil
import signal

import pytest
from finding_cases import POSIX, named
from finding_check import EXPLICIT, Answer, diagnose_afresh

from harness import compile_program, products, report, run, wait_for_report
from harness.ompstack import kinds

SAMPLES = ("--samples", "2", "--interval", "1")


def play(start, scene):
    return start(compile_program(POSIX), scene,
                 env={"OMP_NUM_THREADS": 3, "OMP_WAIT_POLICY": "passive"})


def settle(start, scene, verdict):
    target = play(start, scene)
    process = wait_for_report(target.pid, lambda process: process["verdict"] == verdict)
    assert diagnose_afresh(process) == process
    return target, process


def test_a_handler_that_may_post_a_semaphore_makes_a_stall(start):
    target, live = settle(start, "semaphore_with_handler", "stalled")
    assert (live["release"], kinds(live)) == ("handler", ["blocked-forever", "outside-release"])
    assert "a signal handler (SIGUSR1)" in live["summary"]
    core = report(target.gcore(), target.program)
    assert core["handlers"] is None and "this is only a stall" in " ".join(core["notes"])
    os.kill(target.pid, signal.SIGUSR1)
    assert target.wait() == 0


@pytest.mark.parametrize("options", [(), ("--no-stop",)])
def test_a_handler_that_does_post_it_makes_none(start, options):
    target = play(start, "semaphore_paced_by_timer")
    target.wait_until_asleep()
    assert {report(*options, target.pid)["verdict"] for _ in range(4)} == {"running"}


def test_samples_see_a_semaphore_that_is_passed_between_them(start):
    target = play(start, "semaphore_paced_slowly")
    target.wait_until_asleep()
    process = report(*SAMPLES, target.pid)
    assert process["verdict"] == "running"
    assert Answer(process, POSIX).member(1)["progress"] != "none"


def test_samples_do_not_take_their_own_stops_for_that(start):
    target, _ = settle(start, "semaphore_with_handler", "stalled")
    process = report("--samples", "5", "--interval", "0.01", target.pid)
    assert (process["verdict"], process["notes"]) == ("stalled", [])


def test_a_waiter_that_signals_keep_waking_is_noted(start):
    target = play(start, "semaphore_interrupted_by_timer")
    process = wait_for_report(target.pid, lambda each: "this is a hang" in " ".join(each["notes"]))
    assert process["verdict"] == "running" and diagnose_afresh(process) == process


def test_a_signal_that_only_interrupts_a_barrier_hides_no_stall(start):
    _, live = settle(start, "semaphore_beside_timer", "stalled")
    assert (live["release"], kinds(live)) == ("handler", ["blocked-forever", "outside-release"])


def test_without_a_handler_it_is_a_deadlock(start):
    _, live = settle(start, "semaphore_without_handler", "deadlock")
    assert (live["release"], kinds(live), live["notes"]) == ("nothing", ["blocked-forever"], [])


def test_a_core_says_that_it_cannot_tell_whether_memory_is_shared(start):
    target, live = settle(start, "robust_mutex_on_heap_locked_twice", "deadlock")
    assert kinds(live) == ["wait-cycle"]
    core = report(target.gcore(), target.program)
    assert core["verdict"] == "running"
    assert "If none does, this is a deadlock" in " ".join(core["notes"])


@pytest.mark.parametrize("name, agent, release", [
    ("mutex_across_barrier", False, "non-owner"),
    ("robust_mutex_across_barrier", False, "nothing"),
    ("crossed_locks", True, "nothing"),
    ("crossed_locks_beside_bystander", True, "non-owner"),
    ("crossed_locks_beside_bystander", False, "thread"),
    ("lock_unset_by_outsider", True, "non-owner"),
    ("mismatch_beside_bystander", False, "nothing"),
    ("event_fulfilled_by_outsider", False, "thread"),
    ("late_for_barrier", False, None)])
def test_what_could_still_end_it(start, name, agent, release):
    (case,) = named(name)
    assert case.await_answer(case.start(start, agent=agent))["release"] == release


def test_a_second_look_that_fails_is_a_warning(start):
    (case,) = named("skipped_barrier")
    target = case.start(start, env={"OMP_NUM_THREADS": 2, "GOMP_SPINCOUNT": "infinite",
                                    "OMP_WAIT_POLICY": "active"})
    case.await_answer(target)
    shim = compile_program("findings/one_stop_only.c", "-shared", "-fPIC", openmp=False,
                           traceable=False)
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    process = report(target.pid, env={"LD_PRELOAD": shim, "ASAN_OPTIONS": options}, status=1)
    assert (process["verdict"], process["unconfirmed"]) == ("deadlock", True)
    assert "could not be read again" in " ".join(process["warnings"])


def test_a_source_that_was_edited_and_rebuilt_is_not_believed(start, tmp_path):
    source, program = tmp_path / "skipped.c", tmp_path / "skipped"
    shutil.copy(products.PROGRAMS / "cases/barrier_skipped.c", source)
    allow_ptrace = products.SOURCE / "examples/allow_ptrace.c"
    run("gcc", "-g", "-fopenmp", source, allow_ptrace, "-o", program)
    target = start(program)
    before = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    assert Answer(before, source).member(0)["state"] == EXPLICIT

    source.write_text(source.read_text().replace("#pragma omp barrier", "    int edited = 1;"))
    run("gcc", "-g", "-fopenmp", source, "-o", program)
    waiter = Answer(report(target.pid), source).member(0)
    assert (waiter["state"], waiter["wait"]["description"]) == ("wait_barrier", "at a barrier")
