"""`omp why` gives every case the verdict and findings that ompstack does."""

import re

import pytest
from finding_cases import CASES
from finding_check import CPU_FINDINGS

from harness import compile_program, report
from live.gdb.gdb_driver import gdb


def assert_agrees(why, process):
    assert re.search(rf"^{process['verdict'].upper()}: ", why, re.MULTILINE), why
    in_gdb = set(re.findall(r"^  \[([a-z-]+)\]", why, re.MULTILINE))
    expected = {finding["kind"] for finding in process["findings"]}
    assert in_gdb - CPU_FINDINGS == expected - CPU_FINDINGS, why
    assert ("shared-cpu" in in_gdb) == ("shared-cpu" in expected), why


@pytest.mark.parametrize("case", CASES, ids=str)
def test_attached(start, case):
    target = case.start(start, env={"OMP_WAIT_POLICY": "passive"})
    live = case.await_answer(target)
    assert_agrees(gdb("omp why", arguments=["-p", target.pid])[0], live)


@pytest.mark.parametrize("source, scene", [
    ("cases/worker_stack_overflow.f90", ""),
    *(("findings/crashes.cc", scene) for scene in (
        "recurse_in_worker", "recurse_in_main_thread", "throw_in_region", "throw_in_task",
        "throw_in_serial_code", "abort_in_region", "wild_write_in_region", "wild_call_in_region"))])
def test_core_of_a_crash(start, source, scene):
    program = compile_program(source)
    core = start(program, scene, env={"OMP_NUM_THREADS": 4, "OMP_STACKSIZE": "1M"}, ready=False,
                 dumps_core=True).kernel_core()
    assert_agrees(gdb("omp why", arguments=[program, core])[0], report(core, program))
