"""The report on a parent points to the descendants that use OpenMP, without stopping them."""

import re
from pathlib import Path

import pytest

from harness import compile_program, ompstack, report, wait_for_report, wait_until
from harness.commands import switches


def runs_cat(pid):
    return Path(f"/proc/{pid}/comm").read_text() == "cat\n"


def start_family(start, *roles, launcher=()):
    """The target, and each role's process, once all have come to rest."""
    target = start(*launcher, compile_program("ompstack/parent.c"), *roles,
                   env={"OMP_WAIT_POLICY": "passive"})
    children = {role: int(re.search(rf"^{role} (\d+)", target.output, re.M)[1]) for role in roles}
    for role, pid in children.items():
        if role == "plain":
            wait_until(lambda: runs_cat(pid), "cat to start")
        else:
            wait_for_report(pid, lambda process: process["threads"][0]["blocked"])
    return target, children


def test_stuck_child_is_pointed_to(start):
    target, children = start_family(start, "healthy", "plain", "stuck")
    process = wait_for_report(target.pid, lambda process: "stuck" in process["summary"])
    assert process["verdict"] == "idle"
    assert {child["pid"]: child["seems_stuck"] for child in process["descendants"]} == {
        children["healthy"]: False, children["stuck"]: True}
    before = switches(children["stuck"])
    text = " ".join(ompstack(target.pid).stdout.split())
    assert switches(children["stuck"]) == before
    assert f"descendant {children['stuck']} (parent) looks stuck" in text
    assert f"ompstack --children {target.pid}" in text and "OpenMP is not why" not in text


def test_healthy_child_is_only_mentioned(start):
    target, children = start_family(start, "healthy")
    summary = report(target.pid)["summary"]
    assert f"{children['healthy']} (parent) has an OpenMP runtime" in summary
    assert "stuck" not in summary


@pytest.mark.parametrize("role", ["plain", "stuck"])
def test_nothing_is_said_of_other_children(start, role):
    """Nor of one that is reported on itself."""
    target, children = start_family(start, role)
    others = [children[role]] if role == "stuck" else []
    text = ompstack("--json", target.pid, *others).stdout
    assert "descendant " not in text and "OpenMP is not why" in text


def test_parent_without_a_runtime(start):
    target, children = start_family(start, "stuck", launcher=("sh", "-c", '"$@"; true', "sh"))
    complaint = ompstack(target.process.pid, status=2).stderr
    assert f"descendant {children['stuck']} (parent) looks stuck" in complaint
    assert f"ompstack --children {target.process.pid}" in complaint
