"""The target goes on as it was, whatever it does and whatever happens to ompstack."""

import json
import os
import random
import re
import signal
import subprocess
import time

import pytest

from harness import compile_program, environment, ompstack, products, report, run, wait_until
from harness.commands import switches
from ompstack_support import functions, need, status_of, system_calls, team


@pytest.fixture(scope="module")
def unruly():
    return compile_program("ompstack/unruly.c")


def states(target):
    return {status_of(target.pid, lwp)["State"][0] for lwp in target.threads()}


def is_traced(target):
    return any(status_of(target.pid, lwp)["TracerPid"] != "0" for lwp in target.threads())


def assert_goes_on(target):
    assert not is_traced(target)
    target.send("still here")
    target.wait_for_output("^echo still here")


def assert_no_signal_was_lost(target):
    target.send()
    sent, received = target.wait_for_output(r"^sent (\d+) received (\d+)\n").groups()
    assert int(received) == int(sent) > 0
    assert target.wait() == 0


def start_looking(target, **options):
    """An ompstack that stops the target again and again."""
    return subprocess.Popen([products.OMPSTACK, "--samples", "1000000", "--interval", "0",
                             str(target.pid)], env=environment(), **options)


def test_signals_during_the_stop(start, unruly):
    target = start(unruly, "signals")
    ompstack("--samples", 200, "--interval", 0, target.pid)
    assert_no_signal_was_lost(target)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_ompstack_killed(start, unruly, number):
    target = start(unruly, "signals")
    chance = random.Random(number)
    for attempt in range(12):
        with start_looking(target) as looker:
            try:
                # Odd attempts strike while it is attached, and even ones at any moment.
                while attempt % 2 and status_of(target.pid, target.pid)["TracerPid"] == "0":
                    assert looker.poll() is None
                time.sleep(0 if attempt % 2 else chance.uniform(0, 0.03))
            finally:
                looker.send_signal(number)
        assert looker.returncode == -number
        assert not states(target) & set("tT")
    assert_no_signal_was_lost(target)


def test_suspending_ompstack_does_not_suspend_the_target(start, unruly):
    target = start(unruly, "unstoppable")
    with start_looking(target, preexec_fn=os.setpgrp) as looker:
        def suspend_during_a_stop():
            wait_until(lambda: "t" in states(target))
            looker.send_signal(signal.SIGTSTP)
            was_in_time = "t" in states(target)
            event = os.waitid(os.P_PID, looker.pid, os.WSTOPPED | os.WEXITED)
            assert event.si_code == os.CLD_STOPPED
            assert not is_traced(target) and "t" not in states(target)
            looker.send_signal(signal.SIGCONT)
            return was_in_time

        try:
            wait_until(suspend_during_a_stop)
        finally:
            looker.kill()


def test_stopped_process_stays_stopped(start, unruly):
    target = start(unruly)
    os.kill(target.pid, signal.SIGSTOP)
    wait_until(lambda: states(target) == {"T"})
    assert len(team(report(target.pid))) == 4
    wait_until(lambda: states(target) == {"T"})
    os.kill(target.pid, signal.SIGCONT)
    assert_goes_on(target)


@pytest.mark.parametrize("options", [[], ["--no-stop"]])
def test_threads_come_and_go(start, unruly, options):
    target = start(unruly, "churn")
    process = report(*options, "--samples", 150, "--interval", 0, target.pid, status=(0, 1))
    assert process["samples"] == 150
    assert process["verdict"] not in ("deadlock", "stalled")
    target.send()
    assert target.wait() == 0
    assert "wrong 0" in target.output


# A new program may not have loaded its libraries yet.
CAUGHT_LEAVING = "has ended|no such process|No OpenMP runtime is loaded"


def look_until(target, condition, tmp_path):
    """The target acts when it sees that it is being seized; strace gives it time to."""
    need("strace")

    def look():
        result = run("strace", "-f", "-o", tmp_path / "calls", products.OMPSTACK, "--json",
                     target.pid, status=(0, 1, 2))
        if result.returncode == 2:
            assert result.stdout == ""
            assert re.fullmatch(f"ompstack: .*({CAUGHT_LEAVING}).*\n", result.stderr)
        else:
            (process,) = json.loads(result.stdout)["processes"]
            assert process["pid"] == target.pid
            assert process["verdict"] not in ("deadlock", "crash")
        return condition()

    wait_until(look)


def test_exit_during_the_attach(start, unruly, tmp_path):
    for _ in range(3):
        target = start(unruly, "exit")
        look_until(target, lambda: target.process.poll() is not None, tmp_path)
        assert target.wait() == 7


def test_exec_during_the_attach(start, unruly, tmp_path):
    for _ in range(3):
        target = start(unruly, "exec")
        look_until(target, lambda: target.output.count("READY") == 2, tmp_path)
        assert_goes_on(target)
        assert len(team(report(target.pid))) == 4


def test_dead_main_thread(start, unruly):
    target = start(unruly, "dead-main")
    wait_until(lambda: status_of(target.pid, target.pid)["State"][0] == "Z")
    process = report(target.pid)
    assert process["program"] == "unruly"
    assert "echo" in functions(team(process)[0])
    assert sorted(thread["lwp"] for thread in team(process)) == [
        lwp for lwp in target.threads() if lwp != target.pid]
    assert_goes_on(target)


def test_thread_that_cannot_be_stopped(start, unruly):
    target = start(unruly, "unstoppable", env={"OMP_WAIT_POLICY": "passive"})
    process = report(target.pid, status=1)
    assert len(team(process)) == 4
    assert "could not be stopped" in " ".join(process["warnings"])
    assert "unstoppable._omp_fn.0" in functions(team(process)[1])
    assert process["verdict"] not in ("deadlock", "stalled")

    # It must not stop late, for an ompstack that is still there between two samples.
    wait_until(lambda: states(target) <= set("SD"))
    before = [*map(switches, target.threads())]
    looker = start(products.OMPSTACK, "--samples", 2, "--interval", 1000, target.pid, ready=False)
    wait_until(lambda: [*map(switches, target.threads())] != before and not is_traced(target),
               "the first sample")
    target.send()
    assert target.wait() == 0
    assert "went on" in target.output
    assert looker.process.poll() is None


def test_nothing_is_written_to_the_target(hung, tmp_path):
    calls = system_calls(tmp_path, hung.pid)
    requests = {line.partition("ptrace(")[2].partition(",")[0] for line in calls.splitlines()}
    assert requests == {"", "PTRACE_SEIZE", "PTRACE_INTERRUPT", "PTRACE_GETREGSET"}
    assert not any(word in calls for word in ("process_vm_writev", "O_RDWR", "O_WRONLY", "socket("))


def test_no_stop_wakes_no_thread(hung, tmp_path):
    hung.wait_until_asleep()
    before = [*map(switches, hung.threads())]
    assert "ptrace(" not in system_calls(tmp_path, "--no-stop", hung.pid, status=(0, 1))
    assert [*map(switches, hung.threads())] == before
    process = report("--no-stop", hung.pid, status=(0, 1))
    assert process["pause_ms"] is None
    assert [thread["state"] for thread in process["threads"]].count("wait_lock") == 4
