"""`omp why` gives the findings that ompstack gives."""

import pytest
from gdb_driver import QUIET, debug, gdb
from harness import compile_program, ompstack, wait_for_report


def verdict(text):
    """From the verdict to the end of the findings, however it is wrapped."""
    return " ".join(text.split("\n\n")[1].split())


@pytest.mark.parametrize("case, agent, source, finding", [
    ("lock_order.c", True, "live", "wait-cycle"),
    ("lock_order.c", False, "core", "wait-cycle"),
    ("barrier_skipped.c", False, "live", "barrier-mismatch"),
    ("critical_reentered.f90", False, "live", "wait-cycle"),
    ("detach_unfulfilled.c", False, "live", "task-never-completes"),
    ("fork_after_parallel.c", False, "live", "fork-after-parallel"),
])
def test_hang(start, case, agent, source, finding):
    target = start(compile_program(f"cases/{case}"), env=QUIET, agent=agent)
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    target.wait_until_asleep()
    what = target.pid if source == "live" else target.kernel_core()
    expected = ompstack(what).stdout
    why = gdb("omp why", arguments=["-p", what] if source == "live" else [target.program, what],
              libc_debug=True)[0]
    assert f"[{finding}]" in why
    assert verdict(why) == verdict(expected)
    assert '"info omp threads" pairs them' in why


def test_spinning_threads(start):
    target = start(compile_program("gdb/spinning.c"), env={"OMP_WAIT_POLICY": "active"})
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    assert "[barrier-mismatch]" in gdb("omp why", arguments=["-p", target.pid])[0]


def test_a_crash_live_and_in_a_core(start):
    program = compile_program("cases/worker_stack_overflow.f90")
    core = start(program, ready=False, dumps_core=True).kernel_core()
    for why in (debug(program, "run", "omp why")["omp why"],
                gdb("omp why", arguments=[program, core])[0]):
        assert "CRASH" in why and "[stack-overflow]" in why and "OMP_STACKSIZE" in why


def test_a_fault_that_the_program_handles_may_be_no_crash():
    program = compile_program("gdb/handled_fault.c")
    out = debug(program, "run", ("handled", "omp why"), "continue", ("fatal", "omp why"))
    assert "has a handler for this signal" in out["handled"]
    assert "CRASH" in out["fatal"] and "has a handler" not in out["fatal"]


def test_an_idle_pool(start):
    target = start(compile_program("cases/healthy_idle_pool.c"), env=QUIET)
    target.wait_until_asleep()
    assert "OpenMP is not why" in gdb("omp why", arguments=["-p", target.pid])[0]
