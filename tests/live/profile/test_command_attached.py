"""`ompstack profile PID...`: what it samples, when it ends, where it writes and what it refuses."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile

import pytest

from command_support import (BRIEF, FAST, PROFILE, TEAM, as_ranks, functions, pids, profile_in,
                             steady, wait_for_ready, wait_for_samples)
from harness import Unavailable, compile_program, run, wait_until
from harness.commands import stat_fields, switches

# As examples/allow_ptrace.c does.
ALLOW_PTRACE = "import ctypes as c, os, sys; c.CDLL(None).prctl(0x59616d61, c.c_long(-1), 0, 0, 0)"


@pytest.fixture(scope="module")
def sleeper(start_for_module):
    return start_for_module(steady(), "asleep", env=TEAM)


def ended_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


def test_a_thread_and_a_duplicate_stand_for_one_process(sleeper):
    result = run(*PROFILE, sleeper.threads()[-1], sleeper.pid, sleeper.pid, "--json", *BRIEF)
    profile = profile_in(result.stdout)
    assert pids(profile) == [sleeper.pid] and functions(profile) == {"asleep"}
    assert result.stderr == ""


def test_text_has_no_terminal_codes_in_a_pipe(sleeper):
    result = run(*PROFILE, "--duration", "0.7", sleeper.pid)
    assert result.stdout.count("wall  region") == 1 and "asleep  steady.c:" in result.stdout
    assert "\033" not in result.stdout and result.stderr == ""


def test_the_rate_is_an_upper_bound_and_one_sample_is_always_taken(sleeper):
    def samples(*options):
        return profile_in(run(*PROFILE, "--json", *options, sleeper.pid).stdout)["samples"]

    assert samples("--rate", "0.01", "--duration", "0.01") == 1
    assert 1 <= samples("--rate", "10", "--duration", "0.3") <= 10


def test_many_processes_share_the_rate_of_five(start):
    job = start(*as_ranks(20, steady(), "asleep"), env=TEAM, ready=False)
    result = run(*PROFILE, "--json", "--rate", 20, "--duration", 2, *wait_for_ready(job, 20))
    profile = profile_in(result.stdout)
    assert len(pids(profile)) == 20 and profile["samples"] < 20 * 20


def profile_across_input(start, target, output=None, samples=20):
    """With so many samples before the target gets a line of input, and some after its answer."""
    profiler = start(*PROFILE, "--json", target.pid, ready=False)
    wait_for_samples(target.pid, samples)
    target.send()
    if output:
        target.wait_for_output(output)
    wait_for_samples(target.pid, 20)
    profiler.process.terminate()
    profiler.wait()
    return profile_in(profiler.output)


def test_cpu_time_is_counted_of_one_thread_that_wakes_among_many(start):
    """It takes a second to learn that the others are dormant."""
    target = start(compile_program("profile/dormant.c"))
    (process,) = profile_across_input(start, target, "COMPUTED", samples=150)["processes"]
    assert process["cpu"]["others"] * process["seconds"] > 0.03


def test_a_library_that_is_loaded_in_anothers_place_has_its_own_names(start):
    libraries = [compile_program("profile/reloading.c", "-shared", "-fPIC", f"-DKERNEL={name}",
                                 name=f"lib{name}.so", traceable=False)
                 for name in ("first", "other")]
    target = start(compile_program("profile/reloading.c", "-ldl"), *libraries,
                   env={"OMP_WAIT_POLICY": "active"})
    assert functions(profile_across_input(start, target, "RELOADED")) >= {"first", "other"}


def test_a_region_is_still_known_when_all_its_stacks_end_early(start):
    target = start(compile_program("profile/hidden.c"), env={"OMP_WAIT_POLICY": "active"})
    rows = profile_across_input(start, target)["regions"]
    assert sum(row["samples"] for row in rows if row["function"] != "main") < 10


def test_the_next_region_is_not_taken_for_it(start):
    target = start(compile_program("profile/hidden.c"), "in turn")
    assert "(unknown region)" in functions(profile_across_input(start, target))


def test_sampling_goes_on_after_ompstack_was_stopped(start):
    target = start(steady(), "team", env=TEAM)
    profiler = start(*PROFILE, "--json", "--duration", "3000", target.pid, ready=False)
    wait_for_samples(target.pid, 3)
    profiler.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: stat_fields(profiler.pid)[0] == "T")
    profiler.process.send_signal(signal.SIGCONT)
    wait_for_samples(target.pid, 3)
    profiler.process.terminate()
    assert profiler.wait() == 0 and functions(profile_in(profiler.output)) == {"team"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "exit"])
def test_each_ending_gives_the_result(start, ending):
    target = start(steady(), "team", env=TEAM)
    profiler = start(*PROFILE, "--json", *FAST, target.pid, ready=False)
    wait_for_samples(target.pid)
    if ending == "exit":
        target.send()
    else:
        profiler.process.send_signal(ending)
    assert profiler.wait() == 0 and "team" in functions(profile_in(profiler.output))
    if ending != "exit":
        target.send()
    assert target.wait() == 0


def test_no_stop_stops_no_thread(start):
    target = start(steady(), "serial", env=TEAM)
    before = switches(target.pid)
    profile = profile_in(run(*PROFILE, "--json", "--no-stop", *BRIEF, target.pid).stdout)
    assert functions(profile) == {None}
    assert switches(target.pid) <= before + 2  # it may have been finishing its READY


def test_a_launchers_ranks_are_labelled_and_can_have_a_file_each(start, tmp_path):
    launcher = start(*as_ranks(3, steady(), "asleep"), env=TEAM, ready=False)
    ranks = wait_for_ready(launcher, 3)
    profile = profile_in(run(*PROFILE, "--json", *BRIEF, launcher.pid).stdout)
    assert pids(profile) == ranks
    assert [process["rank"] for process in profile["processes"]] == [0, 1, 2]

    assert run(*PROFILE, "--json", *BRIEF, "-o", tmp_path / "%r.%p", launcher.pid).stdout == ""
    for process in profile["processes"]:
        written = tmp_path / f"{process['rank']}.{process['pid']}"
        assert pids(profile_in(written.read_text())) == [process["pid"]]


def test_a_parent_that_only_waits_is_left_out_unless_named_with_others(start):
    script = (f"{ALLOW_PTRACE}; c.CDLL('libgomp.so.1'); "
              "os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])")
    child = start(sys.executable, "-c", script, steady(), "asleep", env=TEAM)
    parent = child.process.pid
    assert pids(profile_in(run(*PROFILE, "--json", *BRIEF, parent).stdout)) == [child.pid]
    both = profile_in(run(*PROFILE, "--json", *BRIEF, parent, child.pid).stdout)
    assert pids(both) == sorted([parent, child.pid])


def test_a_missing_process_does_not_lose_the_others(sleeper):
    missing = ended_pid()
    result = run(*PROFILE, "--json", *BRIEF, missing, sleeper.pid, status=1)
    profile = profile_in(result.stdout)
    assert pids(profile) == [sleeper.pid]
    assert str(missing) in result.stderr and any(str(missing) in note for note in profile["notes"])


def test_no_profile_leaves_an_existing_file(start, tmp_path):
    plain = start(sys.executable, "-c",
                  f"{ALLOW_PTRACE}; print('READY', os.getpid(), flush=True); input()")
    kept = tmp_path / "kept"
    kept.write_text("earlier")
    result = run(*PROFILE, *BRIEF, "-o", kept, plain.pid, status=2)
    assert "no OpenMP runtime" in result.stderr and "-fopenmp" in result.stderr
    result = run(*PROFILE, "-o", kept, ended_pid(), status=2)
    assert len(result.stderr.splitlines()) == 1
    assert kept.read_text() == "earlier" and os.listdir(tmp_path) == ["kept"]


def test_what_cannot_go_to_its_file_is_not_lost(sleeper):
    result = run(*PROFILE, "--json", *BRIEF, "-o", "/dev/full", sleeper.pid, status=2)
    assert "No space left" in result.stderr and pids(profile_in(result.stdout)) == [sleeper.pid]


def test_another_users_process_is_refused(start):
    if os.geteuid() != 0:
        raise Unavailable("only root can start a process as another user")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        os.chmod(directory, 0o755)
        target = start("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                       shutil.copy(steady(), directory), "asleep")
        result = run("setpriv", "--bounding-set=-all", "--inh-caps=-all", *PROFILE, target.pid,
                     status=2)
    assert "no permission" in result.stderr and "sudo" in result.stderr and result.stdout == ""


def test_a_traced_process_is_refused_unless_no_thread_is_stopped(start):
    target = start("strace", "-f", "-e", "trace=none", "-o", "/dev/null", steady(), "team",
                   env=TEAM)
    result = run(*PROFILE, *BRIEF, target.pid, status=2)
    assert "already being traced, by strace" in result.stderr and "--no-stop" in result.stderr
    result = run(*PROFILE, "--json", "--no-stop", *BRIEF, target.pid)
    assert pids(profile_in(result.stdout)) == [target.pid]


@pytest.mark.parametrize("arguments, words", [
    ((), "give a process id, or -- and a program"),
    (("--",), "give a process id, or -- and a program"),
    (("--rate", "0", "--", "true"), "--rate takes"),
    (("--rate", "nan", "--", "true"), "--rate takes"),
    (("--rate", "1e9", "--", "true"), "--rate takes"),
    (("--rate", "10Hz", "--", "true"), "--rate takes"),
    (("--duration", "0", "--", "true"), "--duration takes"),
    (("--duration", "-1", "--", "true"), "--duration takes"),
    (("--json", "--svg", "--", "true"), "only one of"),
    (("--dot", "--", "true"), "--dot does not apply"),
    (("0",), "'0' is not a process id"),
    (("99999999", "--", "true"), "either ids, or -- and a program"),
])
def test_bad_usage(arguments, words):
    result = run(*PROFILE, *arguments, status=64)
    assert words in result.stderr and result.stdout == ""
