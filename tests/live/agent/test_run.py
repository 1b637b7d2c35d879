"""ompstack run."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import compile_program, ompstack, products, report, run
from harness.ompstack import kinds
from harness.text import marked_line

ENDED = 124


@pytest.fixture(scope="module")
def endings():
    return compile_program("agent/endings.c")


def supervise(*argv, status, options=(), **more):
    """The one process in the report, which comes on standard error."""
    result = ompstack("run", "--json", *options, "--", *argv, status=status, **more)
    (process,) = json.loads(result.stderr)["processes"]
    return process


def line_of(mark):
    return marked_line("agent/endings.c", mark)


def lines(process, number):
    (thread,) = [thread for thread in process["threads"] if thread["thread_num"] == number]
    return [frame["line"] for frame in thread["frames"]]


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize("policy", ["passive", "active"])
@pytest.mark.parametrize("case, words", [
    ("lock_order.c", ["cells[0].lock", "cells[1].lock", "held by thread 1", "held by thread 2",
                      "lock_order.c:23", "lock_order.c:28"]),
    ("critical_reentered.f90", ["critical(report)", "save_result", "critical_reentered.f90:"]),
])
def test_a_cycle_is_reported_with_holders_names_and_lines(case, words, policy):
    result = ompstack("run", "--", compile_program(f"cases/{case}"), status=ENDED,
                      env={"OMP_WAIT_POLICY": policy})
    text = " ".join(result.stderr.split())
    assert "wait-cycle" in text and [word for word in words if word not in text] == []
    assert is_gone(int(result.stdout.split()[1]))


def test_a_deadlock_in_an_orphaned_descendant(tmp_path):
    program = compile_program("cases/lock_order.c")
    ompstack("run", "--json", "-o", tmp_path / "report.%p.json", "--", "sh", "-c",
             f"({program} &); sleep 100", status=ENDED)
    (file,) = tmp_path.iterdir()
    (process,) = json.loads(file.read_text())["processes"]
    assert process["verdict"] == "deadlock" and file.name == f"report.{process['pid']}.json"
    assert is_gone(process["pid"])


@pytest.mark.parametrize("case, kind", [("fork_after_parallel.c", "fork-after-parallel"),
                                        ("barrier_skipped.c", "barrier-mismatch")])
def test_other_deadlocks(case, kind):
    result = ompstack("run", "--json", "--", compile_program(f"cases/{case}"), status=ENDED)
    assert kind in kinds(json.loads(result.stderr)["processes"][0])


def test_fail_on():
    supervise(compile_program("cases/lock_order.c"), options=["--fail-on", "deadlock"], status=3)


def test_a_slow_program_is_neither_ended_nor_stopped(endings):
    result = ompstack("run", "--", endings, "slow")
    assert (result.stdout, result.stderr) == ("epoll gave 0\n", "")


def test_input_output_and_status_pass_through():
    result = ompstack("run", "--", "sh", "-c", "cat; echo err >&2; exit 7", input="in\n", status=7)
    assert (result.stdout, result.stderr) == ("in\n", "err\n")
    assert ompstack("run", "--", "sh", "-c", "kill -KILL $$", status=137).stderr == ""
    assert ompstack("run", "--", "sh", "-c", "kill -TERM $$", status=143).stderr == ""


def test_the_program_inherits_the_same_signals_and_files(endings):
    for argv in [endings, "dispositions"], ["ls", "/proc/self/fd"]:
        assert ompstack("run", "--", *argv).stdout == run(*argv).stdout


def test_signals_are_passed_on_and_a_debugger_can_still_attach(start, endings):
    target = start(products.OMPSTACK, "run", "--", endings, "sleeps", agent=False)
    assert report(target.pid)["runtimes"][0]["agent"]
    target.process.send_signal(signal.SIGUSR1)
    target.wait_for_output(f"signal {int(signal.SIGUSR1)}")
    target.process.send_signal(signal.SIGINT)
    assert target.wait() == 128 + signal.SIGINT


@pytest.mark.parametrize("whole_job", [False, True])
def test_sigterm(start, endings, whole_job):
    target = start(products.OMPSTACK, "run", "--json", "-o", "report", "--", endings, "sleeps",
                   agent=False)
    target.wait_until_asleep()
    (os.killpg if whole_job else os.kill)(target.process.pid, signal.SIGTERM)
    assert target.wait() == ENDED and is_gone(target.pid)
    (process,) = json.loads((target.directory / "report").read_text())["processes"]
    assert process["verdict"] == "running" and line_of("sleeps") in lines(process, 1)


def test_timeout_ends_a_program_that_ignores_sigterm():
    process = supervise("sh", "-c", "trap '' TERM; sleep 100", options=["--timeout", "0.3"],
                        status=ENDED)
    assert process["runtimes"] == [] and is_gone(process["pid"])


@pytest.mark.parametrize("how", ["fault", "reraised"])
def test_a_fault(endings, how):
    process = supervise(endings, how, status=128 + signal.SIGSEGV)
    assert (process["verdict"], process["fault_address"]) == ("crash", "0x40")
    assert lines(process, 1)[0] == line_of("faults")


def test_abort(endings):
    assert supervise(endings, "aborts", status=128 + signal.SIGABRT)["verdict"] == "crash"


def test_a_signal_that_the_program_handles_is_not_reported(endings):
    assert ompstack("run", "--", endings, "handled", status=int(signal.SIGSEGV)).stderr == ""


def test_a_descendants_crash_is_reported_and_the_program_goes_on(endings):
    result = ompstack("run", "--json", "--", endings, "child_faults")
    assert result.stdout == f"child ended by {int(signal.SIGSEGV)}\n"
    assert json.loads(result.stderr)["processes"][0]["verdict"] == "crash"


def test_a_fortran_workers_stack_overflow(tmp_path):
    ompstack("run", "--json", "-o", tmp_path / "report", "--",
             compile_program("cases/worker_stack_overflow.f90"), status=128 + signal.SIGSEGV)
    assert "stack-overflow" in kinds(json.loads((tmp_path / "report").read_text())["processes"][0])


def test_address_sanitizer():
    program = compile_program("agent/exceptions.cc", "-fsanitize=address", traceable=False)
    result = ompstack("run", "--", program)
    assert (result.stdout, result.stderr) == ("sum 5050, copies 10\n", "")


def test_what_cannot_be_run(tmp_path):
    assert "No such file" in ompstack("run", "--", tmp_path / "none", status=127).stderr
    assert "Permission denied" in ompstack("run", "--", tmp_path, status=126).stderr
    result = ompstack("run", "-o", tmp_path / "none/report", "--", "echo", "ran", status=2)
    assert result.stdout == ""


@pytest.mark.parametrize("name", ["moved", "with space:and colon"])
def test_a_moved_installation(tmp_path, name):
    prefix = tmp_path / name
    for file, directory in [(products.OMPSTACK, "bin"), (products.AGENT, "lib"),
                            (products.AGENT.with_name("gompd-run.so"), "lib/gompd"),
                            (products.AGENT.with_name("gompd-mpi.so"), "lib/gompd")]:
        (prefix / directory).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, prefix / directory)
    maps = run(prefix / "bin/ompstack", "run", "--", "cat", "/proc/self/maps").stdout
    assert f"{prefix}/lib/libgompd-agent.so" in maps and "lib/gompd/gompd-run.so" in maps
