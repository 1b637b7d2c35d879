"""A libgomp that came with a library: unloaded again, or forked from under Python."""

import sys

import pytest
from finding_check import fork_now

from harness import compile_program, products, report, wait_for_report


@pytest.fixture
def plugin():
    return compile_program("findings/plugin.c", "-shared", "-fPIC", name="libplugin.so",
                           traceable=False)


def unload(start, plugin, policy, **options):
    program = compile_program("findings/unload.c", openmp=False)
    target = start(program, plugin, env={"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": policy},
                   agent=False, **options)
    wait_for_report(target.pid, lambda process: process["threads"][-1]["blocked"]
                    or process["threads"][0]["blocked"])
    target.send()
    return target


def assert_worker_is_stranded(process):
    (finding,) = process["findings"]
    (worker,) = [thread["lwp"] for thread in process["threads"] if thread["lwp"] != process["pid"]]
    assert (finding["kind"], finding["threads"]) == ("runtime-unloaded", [worker])
    assert "probably" in finding["message"]


def test_sleeping_worker_outlives_libgomp(start, plugin):
    target = unload(start, plugin, "passive")
    target.wait_for_output("UNLOADED")
    assert_worker_is_stranded(report(target.pid, status=(0, 1)))


def test_spinning_worker_crashes_without_libgomp(start, plugin):
    target = unload(start, plugin, "active", dumps_core=True)
    process = report(target.kernel_core(), target.program, status=(0, 1))
    assert process["verdict"] == "crash"
    assert_worker_is_stranded(process)


def test_python_forks_after_a_region(start, plugin):
    target = start(sys.executable, products.PROGRAMS / "findings/fork_from_python.py", plugin,
                   env={"OMP_NUM_THREADS": 3})
    fork_now(target)
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    (finding,) = process["findings"]
    assert finding["kind"] == "fork-after-parallel"
    assert "count_threads" in finding["message"] and "spawn" in finding["remedy"]
