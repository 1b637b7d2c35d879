"""Deadlocks whose cause no single wait shows."""

import pytest

from harness import compile_program, wait_for_report


@pytest.mark.parametrize("source, args, kind", [
    ("library_waits.cc", ["future"], "blocked-forever"),
    ("library_waits.cc", ["taskgroup"], "wait-cycle"),
    ("fork_early.c", [], "fork-after-parallel"),
])
def test_deadlock_is_found(start, source, args, kind):
    target = start(compile_program(f"findings/{source}"), *args, env={"OMP_WAIT_POLICY": "passive"})
    process = wait_for_report(target.pid, lambda each: each["verdict"] == "deadlock")
    assert kind in [finding["kind"] for finding in process["findings"]]
