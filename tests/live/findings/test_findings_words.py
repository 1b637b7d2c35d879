"""A finding names the right call, holder and thread, and advises only what the facts support."""

import re

import pytest
from finding_check import Answer, diagnose_afresh

from harness import compile_program, products, report, run, wait_for_report

SOURCE = "findings/last_calls.c"
ENV = {"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive"}


def program():
    return compile_program(SOURCE, "-O2")


@pytest.fixture
def look(start):
    def at(scene, kind, *options):
        target = start(program(), scene, env=ENV)
        if not options:
            target.wait_until_asleep()
        process = wait_for_report(
            target.pid, lambda each: kind in [one["kind"] for one in each["findings"]], *options)
        assert diagnose_afresh(process) == process
        answer = Answer(process, SOURCE)
        return answer, answer.finding(kind)
    return at


def crash(start, scene):
    return report(start(program(), scene, env=ENV, ready=False, dumps_core=True).kernel_core())


@pytest.mark.parametrize("scene, kind, doing", [
    ("sleeps_last", "straggler", "thread 0 is in pause"),
    ("waits_last", "blocked-forever", "thread 1 waits on a semaphore (tokens)")])
def test_a_body_without_a_frame_is_given_by_its_region(look, scene, kind, doing):
    answer, finding = look(scene, kind)
    line = answer.line(f"/* {scene.replace('_', ' ')} */")
    assert f"{doing}, inside the region in {scene} at last_calls.c:{line}" in finding["evidence"]


def test_an_abort_beneath_such_a_body_names_the_call(start):
    assert crash(start, "frees_last")["summary"] == "thread 1 took SIGABRT in free"


@pytest.mark.parametrize("scene, is_advised", [("divides", False), ("writes_wildly", True)])
def test_a_short_array_is_suggested_only_for_a_bad_access(start, scene, is_advised):
    (finding,) = crash(start, scene)["findings"]
    assert ("past the end of any array" in finding["remedy"]) == is_advised


def test_a_stall_names_the_holder_that_sleeps(look):
    _, finding = look("holder_sleeps", "outside-release")
    (holder,) = finding["threads"]
    assert f"table is held by LWP {holder}" in finding["evidence"]


def test_a_holder_that_is_gone_gets_its_own_remedy(look):
    _, finding = look("holder_ends", "lock-never-released")
    assert finding["remedy"].startswith("A lock stays taken when its holder ends")


def test_a_member_keeps_its_number_beside_another_thread(look):
    answer, _ = look("joins_a_waiter", "wait-cycle")
    assert re.fullmatch(r"(thread 1 and LWP \d+|LWP \d+ and thread 1) wait for each other",
                        answer["summary"])


def test_a_spin_lock_is_given_with_its_caller(look):
    answer, _ = look("spins", "busy-loop", "--samples", 3, "--interval", 0.04)
    line = answer.line("/* spins */")
    assert f"pthread_spin_lock, called in spins at last_calls.c:{line}" in answer["summary"]


@pytest.mark.unsanitized
def test_gdb_names_a_condition_variable_without_an_offset(start):
    target = start(program(), "never_filled", env=ENV)
    wait_for_report(target.pid, lambda each: each["verdict"] == "deadlock")
    why = run("gdb", "-nx", "-batch", "-p", target.pid, "-ex", f"source {products.GDB_SCRIPT}",
              "-ex", "omp why").stdout
    assert "wait on a condition variable (filled)" in " ".join(why.split())
