"""Holders that the machine code proves, without the agent."""

import pytest
from finding_check import Answer
from holder_support import (ARGUMENTS, EXCEPTIONS, PASSIVE, SECTIONS, check_arguments, check_parked,
                            compare_samples, parked_cases)

from harness import compile_program, ompstack, report, wait_for_report


def park(start, source, *flags, **options):
    target = start(compile_program(source, *flags), "park", env=PASSIVE, **options)
    target.wait_until_asleep()
    return target


@pytest.mark.parametrize("source, flags", [
    (SECTIONS, "-O0"), (SECTIONS, "-O2"), (SECTIONS, "-O3 -s -no-pie -fno-pie -Wl,-z,norelro"),
    (SECTIONS, "-Os -s -fno-plt -fcf-protection"), (EXCEPTIONS, "-O2"), (EXCEPTIONS, "-O0")])
def test_hard_cases(start, source, flags):
    target = park(start, source, *flags.split())
    has_lines = "-s" not in flags.split()
    check_parked(report(target.pid), target.output, has_lines)
    if flags == "-O2":
        output = target.output
        check_parked(report(target.kernel_core(), target.program), output)


def test_the_agent_agrees(start):
    target = park(start, SECTIONS, "-O2", agent=True)
    waits = {thread["lwp"]: thread["wait"] for thread in report(target.pid)["threads"]}
    for waiter, holder, _ in parked_cases(target.output).values():
        assert (waits[waiter]["holder"], waits[waiter]["holder_source"]) == (
            holder or target.pid, "agent")


@pytest.mark.unsanitized
def test_no_claim_of_a_busy_program_is_wrong(start):
    target = start(compile_program(SECTIONS, "-O2"), "run", 16, env=PASSIVE, agent=True)
    counts = compare_samples(target.pid, 40)
    assert counts["claims"] and not counts["wrong"], counts


def test_a_look_without_a_stop_names_no_holder(start):
    target = park(start, SECTIONS, "-O2")
    process = report("--no-stop", target.pid, status=(0, 1))
    assert process["locks"] and not any(lock["holder"] for lock in process["locks"])


@pytest.mark.parametrize("flags", ["-O0", "-O3"])
def test_fortran(start, flags):
    source = "holders/locks.f90"
    target = start(compile_program(source, flags), env=PASSIVE)
    answer = Answer(wait_for_report(target.pid, lambda each: all(
        (thread["wait"] or {}).get("holder") and thread["blocked"] for thread in each["threads"])),
        source)
    assert [finding["kind"] for finding in answer["findings"]] == ["wait-cycle"] * 3
    waits = [member["wait"] for member in answer.members()]
    assert [wait["holder"] for wait in waits] == [answer.member(i ^ 1)["lwp"] for i in range(6)]
    assert [wait["holder_source"] for wait in waits] == ["code"] * 2 + ["memory"] * 2 + ["code"] * 2
    assert [waits[i]["held_from"]["line"] for i in (0, 1, 4, 5)] == [
        answer.line(f"! {mark}") for mark in ("simple", "simple", "unnamed", "named")]


def waiting_for_lock(start, *flags):
    target = start(compile_program("holders/unsets.c", *flags), env=PASSIVE)
    return Answer(wait_for_report(target.pid, lambda each: sum(
        thread["blocked"] for thread in each["threads"]) == 2), "holders/unsets.c")


def test_a_lock_has_a_holder_if_every_unset_is_paired(start):
    answer = waiting_for_lock(start)
    wait = answer.member(1)["wait"]
    assert (wait["holder"], wait["held_from"]["line"]) == (
        answer.member(0)["lwp"], answer.line("the set"))
    assert answer["verdict"] == "running"


@pytest.mark.parametrize("flags", [
    "-DBY_CALL", "-DBY_POINTER", "-DBY_LOCAL_POINTER", "-DBY_LOCAL_POINTER -no-pie -fno-pie",
    "-DBY_LIBRARY", "-DBY_DLSYM"])
def test_a_lock_that_other_code_may_unset_has_only_evidence(start, flags):
    library = [compile_program("holders/unset_library.c", "-shared", "-fPIC", traceable=False,
                               name="libunset.so")] if "LIBRARY" in flags else []
    answer = waiting_for_lock(start, *flags.split(), *library)
    wait, (evidence,) = answer.member(1)["wait"], answer.member(0)["set_locks"]
    assert wait["holder"] is None
    assert (evidence["address"], evidence["site"]["line"]) == (
        wait["address"], answer.line("the set"))


def test_a_lock_that_is_initialized_again_is_no_longer_held(start):
    answer = waiting_for_lock(start, "-DBY_INITIALIZING")
    assert (answer.member(1)["wait"]["holder"], answer.member(0)["set_locks"]) == (None, [])


def test_the_evidence_is_shown(start):
    target = start(compile_program("findings/locks.c", "-O0"), "crossed_locks", env=PASSIVE)
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    text = " ".join(ompstack(target.pid).stdout.split())
    assert "[lock-never-released]" in text and "held by" not in text
    assert "1 set locks[1] in cross_locks at locks.c:36, and has not reached its unset" in text


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_arguments(start, flags):
    target = start(compile_program(ARGUMENTS, flags))
    target.wait_until_asleep()
    check_arguments(target.kernel_core(), target.program)


@pytest.mark.parametrize("case, is_loaded", [
    ("healthy_idle_pool.c", False), ("lock_order.c", True)])
def test_capstone_is_loaded_only_if_it_is_needed(start, case, is_loaded):
    target = start(compile_program(f"cases/{case}"), env=PASSIVE)
    target.wait_until_asleep()
    assert ("libcapstone" in ompstack(target.pid, env={"LD_DEBUG": "files"}).stderr) == is_loaded


def test_without_capstone_the_report_says_what_is_missing(start, tmp_path):
    impostor = compile_program("holders/unset_library.c", "-shared", "-fPIC", traceable=False,
                               name="libunset.so")
    for major in (4, 5):
        (tmp_path / f"libcapstone.so.{major}").symlink_to(impostor)
    target = start(compile_program("cases/lock_order.c"), env=PASSIVE)
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    text = ompstack(target.pid, env={"LD_LIBRARY_PATH": tmp_path}).stdout
    assert "[lock-never-released]" in text and text.count("Capstone") == 1
