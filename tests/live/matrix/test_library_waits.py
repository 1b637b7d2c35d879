"""Other people's waits on other C libraries, and every deadlock beside every bystander."""

import pytest
from finding_check import Answer
from library_cases import CASES, LIBC
from soak import complaint, library_looks

from harness import compile_program, report, wait_for_report
from live.findings.test_findings_libraries import SCENES, check_scene, library
from live.matrix.platforms import (EMULATED, I686_COMPILER, I686_FLAGS, SUITES, on_debian, on_glibc,
                                   stripped, wait_until_stuck)

PASSIVE = {"OMP_WAIT_POLICY": "passive"}


@pytest.mark.parametrize("scene", SCENES)
def test_no_bystander_hides_the_cause(start, scene):
    for bystander in ("none", "condition", "handler", "poll", "epoll"):
        check_scene(start, scene, bystander, "-O2")


@pytest.mark.parametrize("case", CASES.values(), ids=str)
@pytest.mark.parametrize("suite", SUITES)
def test_newer_glibcs(start, suite, case):
    case.await_answer(case.start(start, *on_debian(suite), env=library()))


def check_nothing_is_misread(process):
    """Less may be known than on today's glibc, but nothing else."""
    answer = Answer(process, LIBC)
    holder = answer.member(0)["lwp"]
    kinds = ["rwlock", "rwlock", "once", "stdio", "semaphore", "pthread-barrier", "condition"]
    for kind, thread in zip(kinds, answer.members(but=[0])):
        wait = thread["wait"]
        assert wait["kind"] == kind or (wait["kind"] == "futex" and kind in ("semaphore", "once"))
        holders = {"rwlock": [holder], "stdio": [holder], "once": [holder, None]}
        assert wait["holder"] in holders.get(kind, [None])
    assert answer["findings"][0]["kind"] == "wait-cycle"


def all_wait(target):
    """The cycle can close while another member still polls for its turn to wait."""
    return wait_for_report(target.pid, lambda process: process["verdict"] in ("deadlock", "stalled")
                           and all(thread["wait"] for thread in process["threads"]))


@pytest.mark.parametrize("version", ["2.17", "2.28"])
def test_older_glibcs(start, version):
    program = compile_program(LIBC, *on_glibc(version), "-ldl")
    options = {"env": {**PASSIVE, **library(*on_glibc(version))}, "libgomp": stripped(8)}
    check_nothing_is_misread(all_wait(start(program, "one_of_each", **options)))
    for name in ("lock_beside_helper", "mutex_in_handler", "region_in_constructor"):
        CASES[name].await_answer(start(program, name, **options))


def test_a_static_program(start):
    program = compile_program(LIBC, "-static")
    check_nothing_is_misread(all_wait(start(program, "one_of_each", env=PASSIVE)))


def test_32_bits(start):
    program = compile_program(LIBC, *I686_FLAGS, compiler=I686_COMPILER, traceable=False)
    check_nothing_is_misread(all_wait(start(program, "one_of_each", env=PASSIVE)))


def test_aarch64(start):
    arch = EMULATED["aarch64"]
    program = arch.build(LIBC)
    _, core = arch.run_to_core(start, program, "one_of_each", settle=wait_until_stuck,
                               env={**PASSIVE, "OMP_STACKSIZE": "256K"})
    check_nothing_is_misread(report("--sysroot", arch.sysroot, core, program))


@pytest.mark.parametrize("is_fortran", [False, True])
def test_programs_that_are_busy_with_these_waits_raise_no_alarm(is_fortran):
    processes = list(library_looks(1, 25, is_fortran, agent=False))
    assert [complaint(process) for process in processes] == [None] * 25
