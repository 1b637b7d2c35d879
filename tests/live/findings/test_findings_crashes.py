"""Crashes, from the cores that they leave."""

import signal

import pytest
from finding_check import Answer, diagnose_afresh, functions

from harness import compile_program, report
from harness.ompstack import kinds

CRASHES = "findings/crashes.cc"
OPTIMISATIONS = pytest.mark.parametrize("optimisation", ["-O0", "-O2"])


def crash(start, source, *args, optimisation="-O2", **env):
    program = compile_program(source, optimisation)
    target = start(program, *args, env={"OMP_NUM_THREADS": 4, **env}, ready=False, dumps_core=True)
    answer = Answer(report(target.kernel_core(), program), source)
    assert answer["verdict"] == "crash"
    assert diagnose_afresh(answer.process) == answer.process
    return answer


@pytest.mark.parametrize("optimisation", ["-O0", "-O1", "-O2"])
def test_large_fortran_array_in_a_worker(start, optimisation):
    answer = crash(start, "cases/worker_stack_overflow.f90", optimisation=optimisation)
    assert answer["signal"] in (signal.SIGSEGV, "SIGSEGV")
    assert answer.names("stack-overflow") == [answer.member(3)]
    assert "smooth" in functions(answer.member(3))
    finding = answer.finding("stack-overflow")
    assert "OMP_STACKSIZE" in finding["message"] and "OMP_STACKSIZE=512M" in finding["remedy"]


@OPTIMISATIONS
def test_recursion_in_a_worker(start, optimisation):
    answer = crash(start, CRASHES, "recurse_in_worker", optimisation=optimisation,
                   OMP_STACKSIZE="3M")
    assert answer.names("stack-overflow") == [answer.member(1)]
    finding = answer.finding("stack-overflow")
    assert "stack of 3 MiB in mesh::descend(int)" in finding["message"]
    assert "by recursion" in answer["summary"] and "private copy" not in finding["message"]
    assert finding["remedy"].startswith("See what should end the recursion")


def test_recursion_in_the_main_thread(start):
    answer = crash(start, CRASHES, "recurse_in_main_thread")
    assert answer.names("stack-overflow") == [answer.member(0)]
    assert "ulimit -s" in answer.finding("stack-overflow")["remedy"]


@OPTIMISATIONS
@pytest.mark.parametrize("scene, construct", [("throw_in_region", "inside the body"),
                                              ("throw_in_task", "inside a task")])
def test_exception(start, scene, construct, optimisation):
    answer = crash(start, CRASHES, scene, optimisation=optimisation)
    (thrower,) = answer.names("exception-in-region")
    assert "mesh::refine(int)" in functions(thrower)
    assert construct in answer.finding("exception-in-region")["message"]


@pytest.mark.parametrize("scene, found", [("throw_in_serial_code", set()),
                                          ("abort_in_region", {"crash-in-region"}),
                                          ("wild_write_in_region", {"crash-in-region"}),
                                          ("wild_call_in_region", {"crash-in-region"})])
def test_other_crashes_are_not_blamed_on_openmp(start, scene, found):
    answer = crash(start, CRASHES, scene)
    assert set(kinds(answer)) == found
    assert "took SIG" in answer["summary"]
