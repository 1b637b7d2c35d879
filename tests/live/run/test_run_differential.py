"""A program's output, status and terminating signal are the same with `ompstack run` as without."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Unavailable, compile_program, products, run, wait_until
from harness.commands import TIMEOUT
from run_support import PASSIVE, RUN, compare, program

SEGV = 128 + signal.SIGSEGV


@pytest.mark.parametrize("scene, status, sign", [
    ("inherited", 0, "11: default, flags 0, mask 0"),
    ("interfaces", 0, "hold"),
    ("alternate_stacks", 0, "own 1"),
    ("large_handler", 0, "fault handler: on its thread's stack 1"),
    ("large_handler_beside_own_stack", 0, "on the alternate one 1"),
    ("onstack_without_a_stack", 0, "inner handler: on its thread's stack 1"),
    ("signals_together", 0, "signal 12"),
    ("faults_under_a_timer", 0, "survived"),
    ("jumps_out", 0, "recovered"),
    ("survives_overflow", 0, "survived"),
    ("backtrace_from_handler", 0, "reaches the fault: 1"),
    ("resets_itself", 128 + signal.SIGUSR1, "7: default"),
    ("vfork_resets_handlers", 0, "inner handler"),
    ("threads_under_address_limit", 0, "2000 threads"),
])
def test_handlers_and_their_stacks(scene, status, sign):
    stdout, _, ended = compare(program("handlers.c"), scene, env=PASSIVE)
    assert ended == status and sign in stdout


@pytest.mark.unsanitized  # ASan sets a handler for SIGSEGV
def test_ignored_and_blocked_signals_are_inherited():
    argv = program("handlers.c"), "inherited"
    prefix = "env", "--ignore-signal=CHLD,SEGV,TERM,TSTP", "--block-signal=INT,ABRT"
    outputs = [run(*prefix, *more, *argv).stdout.partition("\n")[2] for more in [(), RUN]]
    assert outputs[0] == outputs[1] and "15: ignore" in outputs[0]


@pytest.mark.parametrize("scene, status", [
    ("team_faults", SEGV), ("others_run_on", SEGV), ("all_fault", SEGV),
    ("handler_resets_itself", SEGV), ("worker_overflows", SEGV), ("overflows_with_a_handler", SEGV),
    ("aborts_beside_an_unusable_stack", 128 + signal.SIGABRT), ("faults_without_descriptors", SEGV),
    ("exits_in_region", 7), ("exits_at_once_in_region", 7), ("all_exit", 7),
    ("exit_handler_needs_a_thread", 7), ("exits_with_a_signal_blocked", 7),
])
def test_deaths_that_are_reported(tmp_path, scene, status):
    report = tmp_path / "report"
    ending = compare(program("deaths.c"), scene, options=["-o", report], cwd=tmp_path, quiet=True)
    assert ending[1:] == ["", status] and report.exists()


@pytest.mark.parametrize("scene, status", [("succeeds_in_region", 0), ("fails_after_region", 7),
                                           ("child_of_region_fails", 0), ("handler_exits", 11)])
def test_exits_that_are_not(scene, status):
    assert compare(program("deaths.c"), scene)[1:] == ["", status]


def test_children_die_of_sigterm_at_once():
    assert compare(program("deaths.c"), "terminates_children", env=PASSIVE) == ["0 ran on\n", "", 0]


def test_waits_that_something_ends():
    """Each lasts twice as long as a deadlock takes to be found."""
    scenes = [("timer_signal", number) for number in
              (signal.SIGUSR1, signal.SIGINT, signal.SIGTERM, signal.SIGVTALRM, signal.SIGRTMIN)]
    scenes += [(name, 0) for name in
               ("childs_signal", "shared_semaphore", "message_queue", "joins", "helper_polls")]

    def play(scene, number):
        return compare(program("waits.c"), scene,
                       env={**PASSIVE, "WAIT_MS": 2500, "SIGNAL": int(number)})

    with ThreadPoolExecutor(len(scenes)) as pool:
        for stdout, *rest in pool.map(play, *zip(*scenes)):
            assert stdout.endswith("done\n") and rest == ["", 0]


@pytest.mark.parametrize("script, status", [
    ("""trap 'trap "" TERM; kill 0; wait' EXIT; sleep 100 & echo passed""", 0),
    ("""trap 'echo once' TERM; (trap '' TERM; kill 0); echo on""", 0),
    ("""trap 'echo once' USR1; kill -USR1 0; sleep 0.2; echo on""", 0),
    ("kill 0; sleep 100", 128 + signal.SIGTERM),
    ("kill -HUP $$", 128 + signal.SIGHUP),
    ("exit 130", 130),
    ("exec >&-; exit 124", 124),
    ("(sleep 0.3; kill -CONT $$) & kill -STOP $$; wait; echo continued", 0),
    ("yes | head -1; echo ${PIPESTATUS[0]}", 0),
])
def test_scripts_and_process_groups(script, status):
    # Under nohup, the shell would inherit an ignored SIGHUP.
    assert compare("env", "--default-signal=HUP", "bash", "-c", script)[2] == status


def test_a_daemon_outlives_the_run_and_dies_as_it_would(tmp_path):
    os.mkfifo(tmp_path / "request")
    script = f"""ulimit -c 0; {program("deaths.c")} faults_on_request <request; echo $? >status"""
    result = run(*RUN, "sh", "-c", 'setsid sh -c "$0" >/dev/null 2>&1 &', script, cwd=tmp_path)
    (tmp_path / "request").write_text("\n")
    status = tmp_path / "status"
    assert wait_until(lambda: status.exists() and status.read_text()) == f"{SEGV}\n"
    assert result.stderr == ""


def test_closing_a_pipe_is_seen_at_the_other_end():
    with subprocess.Popen([*RUN, "sh", "-c", "echo last; exec >&-; read line"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        with ThreadPoolExecutor() as pool:
            try:
                assert pool.submit(process.stdout.read).result(TIMEOUT) == b"last\n"
            finally:
                process.stdin.close()


def test_a_set_user_id_program_keeps_its_privilege():
    if os.geteuid() != 0:
        raise Unavailable("only root can make a program that belongs to another user")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        directory = Path(name)
        directory.chmod(0o755)
        (directory / ".libs").mkdir()
        shutil.copy(products.OMPSTACK, directory)
        for library in "gompd-agent.so", "gompd-run.so", "gompd-mpi.so":
            shutil.copy(products.AGENT.with_name(library), directory / ".libs")
        for tool in "id", "sleep":
            shutil.chown(shutil.copy(shutil.which(tool), directory), 65533)
            (directory / tool).chmod(0o4755)
        result = run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "./ompstack",
                     "run", "sh", "-c", "./id -u; ./sleep 2.5", cwd=directory)
    assert (result.stdout, result.stderr) == ("65533\n", "")


@pytest.mark.unsanitized  # the program would take the options that are meant for ompstack
@pytest.mark.parametrize("how, sign", [("return", "LeakSanitizer: detected memory leaks"),
                                       ("exit", "LeakSanitizer: detected memory leaks"),
                                       ("fault", "AddressSanitizer: SEGV")])
def test_address_sanitizer_and_its_leak_check(tmp_path, how, sign):
    """Its backtraces have the agent's frames too, so only its verdict is compared."""
    leak = compile_program("run/leak.c", "-fsanitize=address", traceable=False)
    stdout, _, status = compare("bash", "-c", '"$@" 2>&1 | grep "ERROR\\|done"; exit $PIPESTATUS',
                                "bash", leak, how, options=["-o", tmp_path / "report"], quiet=True)
    assert sign in stdout and status == 1


def test_valgrind(tmp_path):
    if not shutil.which("valgrind"):
        raise Unavailable("valgrind is not installed")
    _, stderr, status = compare("valgrind", "-q", "--tool=none", "--num-callers=1",
                                program("leak.c"), "fault", env=PASSIVE, cwd=tmp_path)
    assert "default action of signal 11" in stderr and status == SEGV


def test_a_healthy_program_under_valgrind():
    """It lasts for the ten probes after which an unreadable process is complained of."""
    if not shutil.which("valgrind"):
        raise Unavailable("valgrind is not installed")
    assert compare("valgrind", "-q", "--tool=none", program("waits.c"), "joins",
                   env={**PASSIVE, "WAIT_MS": 3000}) == ["done\n", "", 0]


def test_gdb_sees_a_crash_once(tmp_path):
    """With one thread, since GDB at times fails on the death of several."""
    stdout, _, _ = compare("bash", "-c", '"$@" 2>&1 | grep -o "signal SIG.*"', "bash", "gdb", "-nx",
                           "-batch", "-readnever", "-ex", "run", "-ex", "continue", "--args",
                           program("deaths.c"), "aborts_beside_an_unusable_stack", cwd=tmp_path)
    assert stdout == "signal SIGABRT, Aborted.\n" * 2  # received, and terminated with


def test_pythons_multiprocessing(tmp_path):
    stdout, _, status = compare(sys.executable, products.PROGRAMS / "run/pools.py", env=PASSIVE,
                                cwd=tmp_path)
    assert "[0, 1, 4, 9]\n-15 -6\n" in stdout and "interrupted" in stdout and status == 0


def test_threadpoolctl_takes_no_preload_for_a_runtime():
    script = ("import ctypes, threadpoolctl; ctypes.CDLL('libgomp.so.1');"
              "print([pool['user_api'] for pool in threadpoolctl.threadpool_info()])")
    assert compare(sys.executable, "-c", script) == ["['openmp']\n", "", 0]
