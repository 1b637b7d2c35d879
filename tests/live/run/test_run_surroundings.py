"""`ompstack run` among other processes: who is part of the job, and who has sent a signal."""

import os
import signal
import sys
import time

import pytest

from harness import run, wait_until
from harness.commands import has_ended, stat_fields
from run_support import ENDED, PASSIVE, RUN, program


def test_a_logger_that_the_shell_has_started_is_not_ended():
    """Bash makes it a child of the process that then becomes ompstack."""
    script = """trap 'sleep 0.2; echo checkpoint; exit' TERM; sleep 100 & wait"""
    result = run("bash", "-c", 'exec "$@" > >(cat | cat)', "bash", *RUN, "--timeout", 2,
                 "sh", "-c", script, status=ENDED)
    assert result.stdout == "checkpoint\n"


def test_a_descendant_dies_while_the_program_is_stopped(tmp_path):
    """Only its death leads to the SIGCONT, and ompstack has stopped along with the program."""
    script = """(until grep -q '^State:.T' /proc/$PPID/status; do sleep 0.01; done
                 "$0" team_faults; echo $?; kill -CONT $$) & kill -STOP $$; wait"""
    result = run(*RUN, "sh", "-c", script, program("deaths.c"), cwd=tmp_path)
    assert result.stdout.endswith(f"\n{128 + signal.SIGSEGV}\n") and "has crashed" in result.stderr


def test_kill_0_twice_is_not_the_end_of_the_job(start):
    """ompstack is slow, and finds both senders gone."""
    script = """trap : TERM; trap 'exit 5' RTMAX; echo READY $$; read line
                (trap '' TERM; kill 0); (trap '' TERM; kill 0); echo sent
                while :; do sleep 0.01; done"""
    target = start(*RUN, "bash", "-c", script, agent=False)
    target.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: stat_fields(target.process.pid)[0] == "T")
    target.send()
    target.wait_for_output("sent")
    target.process.send_signal(signal.SIGRTMAX)  # the last to be passed on
    target.process.send_signal(signal.SIGCONT)
    assert target.wait() == 5 and "ompstack" not in target.output


COUNT_PASSED_ON = """
import os, signal, sys
wanted = {int(sys.argv[1]), signal.SIGRTMAX}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("READY", os.getpid(), flush=True)
passed_on = 0
while (info := signal.sigwaitinfo(wanted)).si_signo != signal.SIGRTMAX:
    passed_on += info.si_pid == os.getppid()
print(passed_on, "passed on")
"""


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGABRT])
def test_no_signal_to_the_group_is_passed_on_as_well(start, number):
    target = start(*RUN, sys.executable, "-c", COUNT_PASSED_ON, int(number), agent=False)
    for step in range(1000):  # so that some come while ompstack is asking about the last
        os.killpg(target.process.pid, number)
        time.sleep(step % 50 * 1e-6)
    target.process.send_signal(signal.SIGRTMAX)  # the last to be passed on
    assert target.wait() == 0 and target.output.endswith("\n0 passed on\n")


def test_more_processes_wait_after_sigterm_than_ompstack_has_descriptors(start):
    target = start("prlimit", "--nofile=32", *RUN, "--hold-sigterm", "-o", "report",
                   program("waits.c"), "many_children", agent=False,
                   env={**PASSIVE, "CHILDREN": 40, "LAST_CHILD": "idle_child"})
    wait_until(lambda: target.output.count("READY") == 41)
    os.killpg(target.process.pid, signal.SIGTERM)
    assert target.wait() == ENDED and has_ended(target.pid)
    assert (target.directory / "report").exists() and target.output.count("ompstack:") == 1
