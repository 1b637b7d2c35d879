"""What the report still says when something is wrong or missing."""

import os
import shutil

import pytest
from finding_cases import named
from finding_check import Answer

from harness import compile_program, products, report, wait_for_report


def test_damaged_team_does_not_hide_another(start):
    (case,) = named("mismatch_beside_other_team")
    target = case.start(start)
    before = Answer(case.await_answer(target), case.source)
    (team,) = [region for region in before["regions"]
               if region["level"] == 1 and region["primary"] == target.pid]
    with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(int(team["handle"], 16))
        memory.write(b"\xa5" * 256)

    after = Answer(report(target.pid, status=1), case.source)
    assert not after["complete"] and "damaged" in " ".join(after["warnings"])
    assert after["verdict"] == "deadlock"
    assert after.finding("barrier-mismatch")["threads"] == \
        before.finding("barrier-mismatch")["threads"]


def edit_later(source):
    os.utime(source, (0, source.stat().st_mtime + 86400))


def replace_by_fifo(source):
    source.unlink()
    os.mkfifo(source)


@pytest.mark.parametrize("spoil", [os.unlink, edit_later, replace_by_fifo])
def test_barrier_kind_is_withheld_without_its_source(start, tmp_path, spoil):
    source = tmp_path / "barrier_skipped.c"
    shutil.copy(products.PROGRAMS / "cases" / source.name, source)
    target = start(compile_program(source))
    spoil(source)
    process = wait_for_report(target.pid, lambda r: all(t["blocked"] for t in r["threads"]))
    assert sorted(thread["state"] for thread in process["threads"]) == \
        ["wait_barrier"] * 3 + ["wait_barrier_implicit_parallel"]
