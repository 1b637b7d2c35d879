"""A program that is sampled does what it would do alone, whatever happens to ompstack."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from command_support import PROFILE
from sampler_support import profile_of

from harness import Unavailable, compile_program, environment, products, run, wait_until
from harness.commands import stat_fields, switches

RELENTLESS = (*PROFILE, "--rate", "1000")


@pytest.fixture(scope="module")
def unruly():
    return compile_program("ompstack/unruly.c")


@contextmanager
def sampling(target):
    with subprocess.Popen([*RELENTLESS, "-o", os.devnull, str(target.pid)], env=environment(),
                          stderr=subprocess.DEVNULL) as profiler:
        try:
            yield profiler
        finally:
            profiler.kill()


def await_stops(profiler, count):
    """The thread that traces goes to sleep a few times at each tick that stops a thread."""
    seen = {}

    def has_stopped_enough():
        assert profiler.poll() is None
        for lwp in set(map(int, os.listdir(f"/proc/{profiler.pid}/task"))) - {profiler.pid}:
            with suppress(FileNotFoundError, ProcessLookupError):
                seen[lwp] = switches(lwp)
        return sum(seen.values()) >= 2 * count

    wait_until(has_stopped_enough)


def states(target):
    return {stat_fields(lwp)[0] for lwp in target.threads()}


def assert_no_signal_was_lost(target):
    target.send()
    sent, received = target.wait_for_output(r"^sent (\d+) received (\d+)\n").groups()
    assert int(received) == int(sent) > 0
    assert target.wait() == 0


def test_no_signal_is_lost_and_none_when_ompstack_is_killed(start, unruly):
    target = start(unruly, "signals")
    for stops in 100, 3, 3, 3, 3:
        with sampling(target) as profiler:
            await_stops(profiler, stops)
    assert not states(target) & set("tT")
    assert_no_signal_was_lost(target)


def test_no_call_fails_with_eintr(start):
    if os.uname().machine != "x86_64":
        raise Unavailable("only on x86-64 can an interrupted call be made again")
    target = start(compile_program("profile/delicate.c"))
    with sampling(target) as profiler:
        await_stops(profiler, 150)
        target.send()
        assert target.wait() == 0
    assert "disturbed 0\n" in target.output


def transfer(start, kind):
    """Gives a profile's notes, and how many transfers were cut short in how many seconds."""
    if os.uname().machine != "x86_64":
        raise Unavailable("only on x86-64 does a stopped thread show its whole call")
    target = start(compile_program("profile/transfer.c"), kind)
    began = time.monotonic()
    notes = " ".join(profile_of(target.pid, samples=0)["notes"])
    seconds = time.monotonic() - began
    target.send()
    return notes, int(target.wait_for_output(r"^cut (\d+)\n")[1]), seconds


@pytest.mark.parametrize("kind", ["pipe", "device", "random"])
def test_a_thread_is_left_alone_once_a_transfer_was_cut_short(start, kind):
    def has_note():
        notes, cuts, seconds = transfer(start, kind)
        # The stop of a thread that gets no CPU for 0.1 s is given up, and its call is not seen.
        assert cuts <= 1 + 10 * seconds
        assert cuts or "return only a part" not in notes
        return "large transfers" in notes and (kind == "pipe" or "return only a part" in notes)

    wait_until(has_note)


def test_a_thread_that_expects_short_transfers_is_sampled_as_any_other(start):
    notes, _, _ = transfer(start, "nonblocking")
    assert "return only a part" not in notes and "large transfers" not in notes


def test_job_control(start, unruly):
    target = start(unruly, "signals")
    with sampling(target) as profiler:
        for _ in range(5):
            await_stops(profiler, 5)
            os.kill(target.pid, signal.SIGSTOP)
            assert os.waitid(os.P_PID, target.pid, os.WSTOPPED).si_status == signal.SIGSTOP
            wait_until(lambda: states(target) == {"T"})
            os.kill(target.pid, signal.SIGCONT)
            assert os.waitid(os.P_PID, target.pid, os.WCONTINUED).si_status == signal.SIGCONT
        assert_no_signal_was_lost(target)


def test_threads_come_and_go(start, unruly):
    target = start(unruly, "churn")
    with sampling(target) as profiler:
        await_stops(profiler, 100)
        target.send()
        assert target.wait() == 0
        assert profiler.wait() == 0
    assert "wrong 0" in target.output


def test_an_exit_or_exec_in_the_middle_of_a_tick():
    """Each program hands over to the next from a worker, while its other threads are on a CPU."""
    result = run(*RELENTLESS, "-o", os.devnull, "--", compile_program("profile/relay.c"), 20,
                 status=7)
    assert result.stdout == "arrived\n"


def test_a_set_user_id_program_keeps_its_privilege():
    if os.geteuid() != 0:
        raise Unavailable("only root can make a program that belongs to another user")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        directory = Path(name)
        directory.chmod(0o755)
        shutil.copy(products.OMPSTACK, directory)
        shutil.chown(shutil.copy(shutil.which("id"), directory), 65533)
        (directory / "id").chmod(0o4755)
        script = "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; sleep 0.05; ./id -u"
        result = run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "./ompstack",
                     "profile", "--", "sh", "-c", script, cwd=directory)
    assert result.stdout.startswith("65533\n")


@pytest.mark.unsanitized  # the program would take the options that are meant for ompstack
def test_a_program_with_leak_sanitizer_is_not_stopped():
    program = compile_program("profile/timed.c", "-fsanitize=address", traceable=False)
    result = run(*RELENTLESS, "--", program, "balanced", 0.3, env={"OMP_NUM_THREADS": 2})
    said = " ".join((result.stdout + result.stderr).split())
    assert "SPEED" in said and "could make LeakSanitizer fail" in said
