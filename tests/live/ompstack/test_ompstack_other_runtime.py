"""A program on LLVM's runtime gets all that does not need libgomp."""

import json

import pytest

from harness import compile_program, ompstack, products, report, run, wait_for_report
from harness.compiler import llvm_runtime

PARTIAL = 1


@pytest.fixture(scope="module")
def program():
    return compile_program("ompstack/other_runtime.c")


@pytest.fixture(scope="module")
def llvm(tmp_path_factory):
    """As conda installs it: under libgomp's name."""
    directory = tmp_path_factory.mktemp("llvm")
    (directory / "libgomp.so.1").symlink_to(llvm_runtime())
    return {"LD_LIBRARY_PATH": directory, "KMP_BLOCKTIME": "0"}


def waits(process):
    return [(thread["wait"] or {}).get("kind") for thread in process["threads"]]


def asleep_in(start, program, llvm, scene, blocked):
    """A target, and its first report with so many blocked threads."""
    target = start(program, scene, env=llvm, libgomp=llvm["LD_LIBRARY_PATH"])

    def has_settled(process):
        assert process["verdict"] == "unknown"
        return blocked == [thread["blocked"] for thread in process["threads"]]

    return target, wait_for_report(target.pid, has_settled)


def test_slow_worker_is_no_hang(start, program, llvm):
    target, process = asleep_in(start, program, llvm, "slow_worker", [True, True, False])
    assert waits(process) == ["other-runtime", None, None]
    assert not process["complete"] and not process["findings"]
    text = ompstack(target.pid, status=PARTIAL).stdout
    assert "teams were not read" in text and "other_runtime.c:" in text
    assert "libomp" not in text.partition("OpenMP threads in no known region")[2]
    assert text.count("may be waiting") == 0 and text.count("asleep in the OpenMP runtime") == 1
    assert "libomp" in ompstack("--runtime-frames", target.pid, status=PARTIAL).stdout.partition(
        "OpenMP threads in no known region")[2]


def test_a_worker_that_has_yet_to_start_is_no_bystander(start, program, llvm):
    _, process = asleep_in(start, program, llvm, "late_worker", [True, False])
    assert waits(process) == ["other-runtime", None] and not process["findings"]


def test_idle_workers_make_no_deadlock(start, program, llvm):
    target, _ = asleep_in(start, program, llvm, "idle", [True] * 3)
    assert "OpenMP is not why" not in ompstack(target.pid, status=PARTIAL).stdout


@pytest.mark.parametrize("scene, finding, kinds", [
    ("mutex_cycle", "wait-cycle", ["mutex", "mutex"]),
    ("mutex_kept_to_the_end", "wait-cycle", ["other-runtime", "mutex"]),
    ("skipped_barrier", "blocked-forever", ["other-runtime", "other-runtime"])])
def test_deadlock(start, program, llvm, scene, finding, kinds):
    target = start(program, scene, env=llvm, libgomp=llvm["LD_LIBRARY_PATH"])
    live = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    for process in live, report(target.gcore(), status=PARTIAL):
        assert process["verdict"] == "deadlock" and waits(process) == kinds
        assert [found["kind"] for found in process["findings"]] == [finding]
        assert not any("OpenMP is not why" in note for note in process["notes"])
    why = run("gdb", "-nx", "-batch", "-p", target.pid, "-x", products.GDB_SCRIPT, "-ex", "omp why")
    assert f"[{finding}]" in why.stdout


def test_a_bystander_makes_it_a_stall(start, program, llvm):
    target = start(program, "skipped_barrier_with_logger", env=llvm,
                   libgomp=llvm["LD_LIBRARY_PATH"])
    process = wait_for_report(target.pid, lambda process: process["verdict"] != "unknown")
    assert process["verdict"] == "stalled"
    assert len(process["findings"][0]["threads"]) == 2


def test_run_reports_at_its_timeout(program, llvm):
    result = ompstack("run", "--timeout", "0.5", "--", "sh", "-c", f"{program} lock_twice; true",
                      status=124, env=llvm)
    assert "set_lock, and may be waiting" in result.stderr and "lock_twice" in result.stderr


def test_run_reports_a_crash(program, llvm, tmp_path):
    ompstack("run", "--json", "-o", tmp_path / "report", "--", "sh", "-c",
             f"{program} crash; true", env=llvm)
    (process,) = json.loads((tmp_path / "report").read_text())["processes"]
    assert process["verdict"] == "crash" and "other_runtime.c:" in process["summary"]
