"""Healthy programs are never called stuck; samples say who moves."""

import pytest
from finding_cases import named
from soak import SETTINGS, complaint, looks

from harness import report

STOPS = 20


@pytest.mark.parametrize("seed, settings", enumerate(SETTINGS), ids=str)
def test_random_stops(seed, settings):
    processes = list(looks(seed, STOPS, *settings))
    assert [complaint(process) for process in processes] == [None] * STOPS
    assert any(process["verdict"] == "running" for process in processes)


def test_samples_tell_work_from_sleep(start):
    (case,) = named("one_works_one_sleeps")
    target = case.start(start)
    case.await_answer(target)
    process = report("--samples", 3, "--interval", 0.3, target.pid)
    progress = {thread["thread_num"]: thread["progress"] for thread in process["threads"]}
    assert progress == {0: "busy", 1: "none"}
    assert process["samples"] == 3
