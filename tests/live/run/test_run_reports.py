"""What `ompstack run` reports, and when it ends a program."""

import os
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import Unavailable, compile_program, ompstack, products, report, run, wait_until
from harness.commands import has_ended, stat_fields
from harness.ompstack import kinds
from run_support import (ENDED, PASSIVE, RUN, line_of, member, processes_in, program, supervise)

SEGV = 128 + signal.SIGSEGV
TO_FILE = "--json", "-o", "report"


def lines(thread):
    return [frame["line"] for frame in thread["frames"]]


def assert_no_frame_is_ours(process):
    assert [frame for thread in process["threads"] for frame in thread["frames"]
            if "gompd-run" in (frame["module"] or "")] == []


@pytest.fixture
def start_run(start):
    def start_scene(source, scene, *options, env=None, **more):
        return start(*RUN, *TO_FILE, *options, "--", program(source), scene, agent=False,
                     env={**PASSIVE, **(env or {})}, **more)
    return start_scene


# ---- Crashes ----

def assert_shows_the_team_as_it_stood(process):
    assert process["verdict"] == "crash" and process["fault_address"] == "0x40"
    assert lines(member(process, 1))[0] == line_of("deaths.c", "faults")
    assert_no_frame_is_ours(process)


@pytest.mark.parametrize("scene", ["team_faults", "handler_resets_itself"])
def test_parked_threads_are_shown_where_they_were(tmp_path, scene):
    _, process = supervise(tmp_path, program("deaths.c"), scene, status=SEGV)
    assert_shows_the_team_as_it_stood(process)


@pytest.mark.parametrize("scene", ["workers_handler_aborts", "main_threads_handler_aborts"])
def test_a_stack_goes_on_below_the_programs_handler(tmp_path, scene):
    _, process = supervise(tmp_path, program("deaths.c"), scene, status=128 + signal.SIGABRT)
    (crashed,) = [one for one in process["threads"] if one["lwp"] == process["signal_thread"]]
    assert line_of("deaths.c", "faults") in lines(crashed) and not crashed["frames_cut"]
    assert_no_frame_is_ours(process)


def test_parked_threads_in_another_pid_namespace(tmp_path):
    unshare = "unshare", "--user", "--map-root-user", "--pid", "--fork"
    if run(*unshare, "true", status=None).returncode != 0:
        raise Unavailable("this machine allows no user namespaces")
    _, process = supervise(tmp_path, *unshare, "sh", "-c", '"$0" team_faults; exit',
                           program("deaths.c"), status=SEGV)
    assert_shows_the_team_as_it_stood(process)
    assert member(process, 1)["lwp"] == process["signal_thread"]


@pytest.mark.unsanitized  # ASan turns core files off
def test_parked_threads_in_the_core_file(start_run):
    target = start_run("deaths.c", "team_faults", dumps_core=True)
    assert_shows_the_team_as_it_stood(report(target.kernel_core()))


def test_a_parked_thread_keeps_its_wait(start_run):
    target = start_run("deaths.c", "sleeps")
    target.wait_for_output("asleep")
    target.wait_until_asleep()
    os.kill(target.pid, signal.SIGTRAP)
    assert target.wait() == 128 + signal.SIGTRAP and "cut short" not in target.output
    (process,) = processes_in(target.directory / "report")
    assert member(process, 0)["wait"]["kind"] == "barrier"
    assert line_of("deaths.c", "sleeps") in lines(member(process, 1))


@pytest.mark.parametrize("source, scene", [("deaths.c", "worker_overflows"),
                                           ("deaths.c", "overflows_with_a_handler"),
                                           ("deaths.f90", "reduction")])
def test_stack_overflows(tmp_path, source, scene):
    _, process = supervise(tmp_path, "prlimit", "--stack=8388608", program(source), scene,
                           status=SEGV)
    assert "stack-overflow" in kinds(process)
    assert_no_frame_is_ours(process)


def start_crash_that_is_kept_waiting(start_run):
    """ompstack is stopped, so the crashed process waits for it."""
    target = start_run("deaths.c", "grandchild_faults_on_request")
    crasher = int(target.wait_for_output(r"grandchild (\d+)\n")[1])
    os.kill(target.process.pid, signal.SIGSTOP)
    target.send()
    wait_until(lambda: [fd for fd in Path(f"/proc/{crasher}/fd").iterdir() if fd.is_socket()])
    return target


@pytest.mark.parametrize("number", [signal.SIGCONT, signal.SIGKILL])
def test_a_crashed_process_dies_of_its_signal_whatever_ompstack_does(start_run, number):
    target = start_crash_that_is_kept_waiting(start_run)
    os.kill(target.process.pid, number)
    wait_until(lambda: "stopped" in target.output)
    assert f"stopped 0, signal {signal.SIGSEGV:d}\n" in target.output


# ---- Failing exits ----

@pytest.mark.parametrize("source, scene, mark, status", [
    ("deaths.c", "exits_in_region", "exits", 7),
    ("deaths.c", "exits_at_once_in_region", "exits at once", 7),
    ("deaths.f90", "error_stop", "stops", 9),
])
def test_a_failing_exit_in_a_region(tmp_path, source, scene, mark, status):
    result, process = supervise(tmp_path, program(source), scene, status=status)
    assert f"has called exit with status {status}" in result.stderr
    assert line_of(source, mark) in lines(member(process, 1))
    assert f"LWP {member(process, 1)['lwp']} is ending the process" in " ".join(process["notes"])
    assert process["summary"].startswith("thread 1 is ending the process in ")
    assert process["verdict"] == "crash" and kinds(process) == ["exit-in-region"]
    assert f"with status {status}" in process["findings"][0]["message"]
    assert_no_frame_is_ours(process)


def test_a_fatal_error_of_libgomps(tmp_path):
    result, process = supervise(tmp_path, program("deaths.c"), "sleeps", status=1,
                                env={"OMP_STACKSIZE": "1000000G"})
    assert "libgomp: Thread creation failed" in result.stderr
    assert process["verdict"] == "crash" and kinds(process) == ["runtime-error"]
    assert "exit" in [frame["function"] for frame in process["threads"][0]["frames"]]


@pytest.mark.parametrize("inside", [False, True], ids=["around", "inside"])
def test_mpi_abort(tmp_path, inside):
    mpirun = "mpirun", "--allow-run-as-root", "--bind-to", "none", "-np", 1
    env = {"OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1", "OMPI_MCA_oob_tcp_if_include": "lo",
           "OMPI_MCA_orte_tmpdir_base": ".", "OMPI_MCA_odls_base_sigkill_timeout": 0}
    watch = *RUN, *TO_FILE, "--"
    result = run(*(mpirun + watch if inside else watch + mpirun),
                 compile_program("run/mpi_abort.c", compiler="mpicc"),
                 env=env, cwd=tmp_path, status=9)
    (process,) = processes_in(tmp_path / "report")
    assert "has called MPI_Abort with status 9" in result.stderr
    assert "called MPI_Abort() with status 9" in process["findings"][0]["message"]
    assert line_of("mpi_abort.c", "aborts") in lines(member(process, 1))


# ---- Hangs ----

@pytest.mark.parametrize("scene, policy", [("mismatch_with_handler", "passive"),
                                           ("mismatch_with_handler", "active"),
                                           ("mismatch_with_timer", "passive")])
def test_a_handler_that_can_end_no_wait_is_no_excuse(tmp_path, scene, policy):
    result, process = supervise(tmp_path, program("waits.c"), scene, status=ENDED,
                                env={"OMP_WAIT_POLICY": policy})
    assert "found a deadlock" in result.stderr and "barrier-mismatch" in kinds(process)


def test_a_hang_that_a_non_owner_could_end_is_reported_at_once(start_run):
    target = start_run("waits.c", "mutex_handed", "--patience", 1000)
    wait_until((target.directory / "report").exists)
    assert "will be ended if that lasts for 1000 s" in target.output and not has_ended(target.pid)


def test_and_is_ended_after_the_patience():
    started = time.monotonic()
    result = ompstack("run", "--patience", 2.5, program("waits.c"), "mutex_handed", status=ENDED)
    assert time.monotonic() - started > 2.5 and result.stderr.count("(waits): libgomp") == 1


def test_fail_on_stalled(tmp_path):
    _, process = supervise(tmp_path, program("waits.c"), "timer_signal", status=3,
                           options=["--fail-on", "stalled", "--patience", 1],
                           env={"SIGNAL": int(signal.SIGUSR1)})
    assert process["verdict"] == "stalled" and has_ended(process["pid"])


def test_the_same_wait_again_and_again_is_no_stall():
    result = ompstack("run", "--fail-on", "stalled", "--patience", 2, program("waits.c"),
                      "steady_progress", env={**PASSIVE, "WAIT_MS": 3500})
    assert result.stdout.endswith("done\n") and result.stderr == ""


def test_a_long_stall_is_reported_once_and_disturbs_nothing():
    result = ompstack("run", program("waits.c"), "helper_polls", env={**PASSIVE, "WAIT_MS": 15000})
    assert result.stdout.endswith("epoll gave 0\ndone\n") and result.stderr.count("STALLED") == 1


def test_a_deadlock_among_more_children_than_descriptors(tmp_path):
    result = run("prlimit", "--nofile=32", *RUN, *TO_FILE, program("waits.c"), "many_children",
                 env={**PASSIVE, "CHILDREN": 40, "LAST_CHILD": "deadlocked_child"}, cwd=tmp_path,
                 status=ENDED)
    verdicts = [process["verdict"] for process in processes_in(tmp_path / "report")]
    assert verdicts.count("deadlock") == 1 and result.stderr.count("\n") == 1


# ---- SIGTERM and the time-out ----

def start_checkpointer(start_run, *options):
    target = start_run("deaths.c", "checkpoints", *options)
    target.wait_for_output("handlers installed")
    return target


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_signal_arrives_once_and_the_status_stays_the_programs(start_run, kill):
    target = start_checkpointer(start_run)
    for number in signal.SIGUSR1, signal.SIGTERM:
        kill(target.process.pid, number)
        target.wait_for_output(f"handled {number:d}")
    wait_until((target.directory / "report").exists)
    # ompstack passes signals on in order, so a second of either would come before this one.
    target.process.send_signal(signal.SIGUSR2)
    target.wait_for_output(f"handled {signal.SIGUSR2:d}")
    target.send()
    assert target.wait() == 5 and target.output.count("handled") == 3


def test_a_checkpoint_has_time_at_the_time_out(start_run):
    target = start_checkpointer(start_run, "--timeout", 2)
    target.wait_for_output(f"handled {signal.SIGTERM:d}")
    time.sleep(1.5)  # longer than a program without a handler gets
    target.send()
    assert target.wait() == ENDED and "checkpoint written" in target.output


@pytest.mark.parametrize("options", [("--timeout", 2), ()])
def test_kill_after(start_run, options):
    target = start_checkpointer(start_run, "--kill-after", 0.2, *options)
    if not options:
        target.process.terminate()
    assert target.wait(25) == ENDED and has_ended(target.pid) and "written" not in target.output


def test_the_time_out_ends_a_stopped_program():
    ompstack("run", "--timeout", 0.5, "sh", "-c", "kill -STOP $$", status=ENDED)


def test_hold_sigterm_reports_a_descendant(start):
    target = start(*RUN, *TO_FILE, "--hold-sigterm", "sh", "-c", '"$0" sleeps; exit',
                   program("deaths.c"), env=PASSIVE, agent=False)
    target.wait_for_output("asleep")
    target.wait_until_asleep()
    os.killpg(target.process.pid, signal.SIGTERM)
    assert target.wait() == ENDED
    (process,) = processes_in(target.directory / "report")
    assert line_of("deaths.c", "sleeps") in lines(member(process, 1))
    wait_until(lambda: has_ended(target.pid))


# ---- ompstack's own troubles ----

def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_killing_ompstack_leaves_nothing_behind(start_run):
    target = start_run("deaths.c", "sleeps")
    children = children_of(target.process.pid)
    target.process.kill()
    assert target.pid in children
    wait_until(lambda: all(map(has_ended, children)))


@pytest.mark.unsanitized  # ASan cannot live under an address limit
def test_the_program_survives_ompstacks_running_out_of_memory(start):
    target = start(*RUN, "sh", "-c", 'echo READY $$; read line; "$0" many_children & read line',
                   program("waits.c"), agent=False,
                   env={**PASSIVE, "CHILDREN": 20, "LAST_CHILD": "idle_child"})
    size = int(stat_fields(target.process.pid)[20])
    resource.prlimit(target.process.pid, resource.RLIMIT_AS, (size, size))
    target.send()
    target.wait_for_output("no longer watched")
    target.send()
    assert target.wait() == 0


def test_and_a_crash_of_its_tracing_thread(start_run):
    library = compile_program("run/failing_ptrace.c", "-shared", "-fPIC", traceable=False)
    target = start_run("deaths.c", "checkpoints", env={"LD_PRELOAD": library})
    target.wait_for_output("handlers installed")
    target.process.terminate()
    target.wait_for_output(f"(?s)no longer watched.*handled {signal.SIGTERM:d}")
    target.send()
    assert target.wait() == 5


def test_without_its_preloads(tmp_path):
    alone = shutil.copy(products.OMPSTACK, tmp_path)
    result = run(alone, "run", compile_program("cases/barrier_skipped.c"), status=ENDED)
    assert "will be missed" in result.stderr and "barrier-mismatch" in result.stderr


def test_no_preload_leaves_the_environment_alone():
    assert ompstack("run", "--no-preload", "env").stdout == run("env").stdout
