"""`ompstack profile -- PROGRAM`: the program runs as it would alone, and there is always a result.
tests/live/run/test_run_terminal.py has job control."""

import os
import signal
import sys
from pathlib import Path

import pytest

from command_support import (FAST, PROFILE, STOPS, TEAM, as_ranks, functions, pids, profile_in,
                             steady, wait_for_ready, wait_for_samples)
from harness import compile_program, mpi, run, wait_until
from harness.commands import descendants_of, has_ended

JSON = (*PROFILE, "--json", *FAST)


def test_the_result_follows_the_programs_output_and_keeps_its_status():
    result = run(*JSON, "--", steady(traceable=False), "team", STOPS, 7, env=TEAM, status=7)
    ready, done, rest = result.stdout.split("\n", 2)
    profile = profile_in(rest)
    assert done == "done" and rest.startswith("{") and result.stderr == ""
    assert pids(profile) == [int(ready.split()[1])] and "team" in functions(profile)


def test_the_program_inherits_what_it_would_alone(tmp_path):
    script = ("cat; env; grep '^Sig[IB]' /proc/self/status; ls /proc/self/fd; ulimit -n; "
              'echo "$@" >&2')
    outer = ("sh", "-c",
             'ulimit -Sn 200; exec env --ignore-signal=CHLD,PIPE --block-signal=USR1 "$@"', "sh")
    program = ("bash", "-c", script, "bash", "--json", "-o")
    alone = run(*outer, *program, input="typed\n")
    sampled = run(*outer, *PROFILE, *program, input="typed\n")
    assert sampled.stdout == alone.stdout and alone.stdout.startswith("typed\n")
    own, complaint = sampled.stderr.splitlines()
    assert own == "--json -o" and complaint.startswith("ompstack: there is no profile")


@pytest.mark.parametrize("argv, status, words", [
    (["/nonexistent"], 127, "cannot run /nonexistent"),
    (["/dev/null"], 126, "cannot run /dev/null"),
    (["true"], 0, "there is no profile"),
    (["sh", "-c", "kill -USR1 $$"], 128 + signal.SIGUSR1, "there is no profile"),
])
def test_without_a_profile_the_status_and_an_existing_file_are_kept(tmp_path, argv, status, words):
    kept = tmp_path / "kept"
    kept.write_text("earlier")
    result = run(*PROFILE, "-o", kept, "--", *argv, status=status)
    assert words in result.stderr and len(result.stderr.splitlines()) == 1
    assert kept.read_text() == "earlier" and os.listdir(tmp_path) == ["kept"]


@pytest.mark.parametrize("name", ["missing/file", "."])
def test_an_output_that_cannot_be_written_fails_before_the_program_starts(tmp_path, name):
    result = run(*PROFILE, "-o", tmp_path / name, "--", "echo", "started", status=2)
    assert "cannot write" in result.stderr and result.stdout == ""


def test_after_the_duration_the_result_is_there_and_the_program_goes_on(start):
    target = start(*JSON, "--duration", "1.5", "-o", "result", "--", steady(), "asleep", 0, 5,
                   env=TEAM)
    wait_until((target.directory / "result").exists)
    assert pids(profile_in((target.directory / "result").read_text())) == [target.pid]
    assert target.process.poll() is None and not has_ended(target.pid)
    target.send()
    assert target.wait() == 5 and target.output == f"READY {target.pid}\ndone\n"


@pytest.mark.parametrize("number, to_group, status", [
    (signal.SIGINT, True, -signal.SIGINT), (signal.SIGINT, False, 130),
    (signal.SIGTERM, False, 143), (signal.SIGTERM, True, 143), (signal.SIGHUP, False, 129)])
def test_a_signal_reaches_the_program_and_gives_the_result(start, number, to_group, status):
    target = start(*JSON, "--", steady(), "team", env=TEAM)
    wait_for_samples(target.pid)
    (os.killpg if to_group else os.kill)(target.process.pid, number)
    assert target.wait() == status and "team" in functions(profile_in(target.output))


def test_a_program_that_outlives_sigterm_is_waited_for(start):
    target = start(*JSON, "-o", "result", "--", "env", "--ignore-signal=TERM",
                   steady(), "team", 0, 4, env=TEAM)
    wait_for_samples(target.pid)
    target.process.terminate()
    wait_until((target.directory / "result").exists)
    target.send()
    assert target.wait() == 4


def test_the_program_goes_on_if_ompstack_is_killed(start):
    target = start(*PROFILE, "--rate", "10000", "--", steady(), "team", env=TEAM)
    wait_for_samples(target.pid)
    others = set(descendants_of(target.process.pid)) - {target.pid}
    target.process.kill()
    assert target.wait() == -signal.SIGKILL
    wait_until(lambda: all(map(has_ended, others)))
    target.send()
    wait_until(lambda: target.output.endswith("done\n"))


def test_scripts_children_that_come_and_go_and_orphans():
    """The second has no libgomp.so, and the third no parent."""
    static = steady("-Wl,-Bstatic", "-lgomp", "-Wl,-Bdynamic", "-Wl,--as-needed",
                    name="static", traceable=False)
    assert "libgomp" not in run("ldd", static).stdout
    script = f'"$0" team {STOPS}; "$1" serial {STOPS}; ("$0" team {STOPS} &) | cat; exit 3'
    result = run(*JSON, "--", "sh", "-c", script, steady(traceable=False), static,
                 env=TEAM, status=3)
    started = sorted(int(line.split()[1]) for line in result.stdout.splitlines()
                     if line.startswith("READY"))
    assert len(started) == 3 and pids(profile_in(result.stdout)) == started and result.stderr == ""


def test_python_that_loads_libgomp_late_has_its_frames_in_the_stacks(tmp_path):
    library = steady("-shared", "-fPIC", name="libsteady.so", traceable=False)
    script = tmp_path / "train.py"
    script.write_text("import ctypes, sys\n"
                      "def fit():\n"
                      f"    argv = (ctypes.c_char_p * 3)(b'', b'team', b'{STOPS}')\n"
                      "    ctypes.CDLL(sys.argv[1]).main(3, argv)\n"
                      "fit()\n")
    result = run(*PROFILE, "--folded", *FAST, "--", sys.executable, script, library, env=TEAM)
    waits = [line for line in result.stdout.splitlines() if "critical(ledger)]" in line]
    assert waits and all("<module> (train.py);fit (train.py);" in line for line in waits)


@pytest.mark.parametrize("where", ["around", "inside"])
def test_mpirun(tmp_path, where):
    program = (steady(traceable=False), "team", STOPS)
    profiler = (*JSON, "-o", tmp_path / "rank.%r", "--")
    command = (*profiler, *mpi.OPEN_MPI.command(2, *program)) if where == "around" \
        else mpi.OPEN_MPI.command(2, *profiler, *program)
    run(*command, env={**mpi.OPEN_MPI.launch_env(), **TEAM}, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("rank.*")) == ["rank.0", "rank.1"]
    for rank in 0, 1:
        profile = profile_in(Path(tmp_path, f"rank.{rank}").read_text())
        assert [process["rank"] for process in profile["processes"]] == [rank]
        assert "team" in functions(profile)


def test_ranks_that_are_given_one_file_lose_nothing(start):
    launcher = start(*as_ranks(3, *JSON, "-o", "out", "--", steady(), "team"),
                     env=TEAM, ready=False)
    ranks = wait_for_ready(launcher, 3)
    for pid in ranks:
        wait_for_samples(pid)
    launcher.process.stdin.close()
    assert launcher.wait() == 0 and launcher.output.count("Put %r in the name") == 2
    written = [pids(profile_in(path.read_text()))
               for path in launcher.directory.glob("out*") if path.name != "output"]
    assert sorted(written) == [[pid] for pid in ranks]


@pytest.mark.unsanitized  # the sanitizer takes the fault
def test_the_status_survives_a_crash_of_ompstack(start):
    library = compile_program("run/failing_ptrace.c", "-shared", "-fPIC", traceable=False)
    target = start(*PROFILE, "--", steady(), "team", 0, 5, env={**TEAM, "LD_PRELOAD": library})
    target.wait_for_output("no longer sampled")
    target.send()
    assert target.wait() == 5
