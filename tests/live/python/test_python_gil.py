"""The GIL and Python's locks in the wait graph, on the system's Python."""

import json

import pytest
from gdb_driver import gdb
from python_scenes import (ENV, SCENES, SYSTEM_PYTHON, check_gil_deadlock, extension, line_of, play,
                           wait_for_gil_deadlock, waiting_for)

from harness import compile_program, ompstack, report, wait_for_report
from harness.text import squeezed


def test_a_holder_that_waits_for_workers(start):
    target = play(start, SYSTEM_PYTHON, "gil_callback")
    process = wait_for_gil_deadlock(target, 2)
    check_gil_deadlock(process, 2)
    assert "gil_scoped_release" in process["findings"][0]["remedy"]
    stored = json.dumps({"format": 1, "processes": [process]})
    again = ompstack("merge", "--json", "--diagnose", "-", input=stored).stdout
    check_gil_deadlock(json.loads(again)["processes"][0], 2)
    assert process["summary"] in squeezed(gdb("omp why", arguments=["-p", target.pid])[0])
    check_gil_deadlock(report(target.gcore()), 2)


def test_a_lock_that_no_handler_can_release(start):
    target = play(start, SYSTEM_PYTHON, "lock_in_worker")
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    listing = gdb("info omp threads", arguments=["-p", target.pid])[0]
    assert f"block at scenes.py:{line_of('blocks')}" in listing


def test_a_lock_that_a_handler_can_release(start):
    target = play(start, SYSTEM_PYTHON, "lock_in_both")
    process = wait_for_report(target.pid,
                              lambda process: len(waiting_for(process, "python-lock")) == 2)
    assert process["verdict"] == "stalled"
    assert "signal.signal" in process["findings"][-1]["remedy"]


def test_a_waiter_that_is_awake(start):
    target = play(start, SYSTEM_PYTHON, "gil_restless")
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    for _ in range(8):
        assert report(target.pid)["verdict"] == "deadlock"


def test_run_ends_it(tmp_path):
    ompstack("run", "--json", "-o", tmp_path / "report", "--", SYSTEM_PYTHON, "-S", SCENES,
             extension(), "gil_crowd", env=ENV, status=124)
    (process,) = json.loads((tmp_path / "report").read_text())["processes"]
    assert process["summary"].startswith("thread 0 holds the GIL")


@pytest.mark.parametrize("scene", ["gil_contention", "gil_held_long"])
def test_waiting_for_a_holder_that_can_go_on(start, scene):
    target = play(start, SYSTEM_PYTHON, scene)
    seen = []

    def has_seen_enough(process):
        assert process["verdict"] in ("running", "idle")
        assert not {"wait-cycle", "lock-never-released"} & {
            finding["kind"] for finding in process["findings"]}
        seen.extend(waiting_for(process, "gil"))
        return len(seen) >= 8

    wait_for_report(target.pid, has_seen_enough)


@pytest.mark.parametrize("scene, kind, mark, remedy", [
    ("gil_and_mutex", "wait-cycle", "wants the mutex", "Release the GIL before waiting for the"),
    ("gil_and_condition", "blocked-forever", "waits for the job", "Release the GIL before start"),
    ("rlock_order", "wait-cycle", "wants the other lock", "same order")])
def test_other_deadlocks(start, scene, kind, mark, remedy):
    target = play(start, SYSTEM_PYTHON, scene)
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    (finding,) = process["findings"]
    assert finding["kind"] == kind and remedy in finding["remedy"]
    assert process["summary"].endswith(f" at scenes.py:{line_of(mark)}")


def test_gdb_survives_link_time_optimization(start):
    """conda's Python is built that way.  GDB 13 has no line table for such a unit."""
    optimized = compile_program("python/extension.c", "-shared", "-fPIC", "-flto", name="lto.so")
    target = start(SYSTEM_PYTHON, "-S", SCENES, optimized, "gil_callback", env=ENV)
    wait_for_gil_deadlock(target, 2)
    transcript = gdb("omp why", "info omp regions", arguments=["-p", target.pid])
    assert "DEADLOCK" in transcript[0] and "on_each_worker at extension.c:" in transcript[1]
