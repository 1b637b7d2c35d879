"""Each cause of slowness is named on a real program, and not on its healthy look-alike.

The machine may be loaded, so what depends on the CPU time that a thread gets is in the unit tests.
"""

import json

import pytest
from finding_check import diagnose_afresh

from harness import compile_program, ompstack, report, wait_for_report, wait_until
from harness.cgroups import own_cgroup
from harness.confine import on_cpus
from harness.ompstack import check_part, kinds

SOURCE = "findings/slowness.c"
PASSIVE = {"OMP_WAIT_POLICY": "passive"}
QUOTA = {"cpu.cfs_period_us": "20000", "cpu.cfs_quota_us": "2000"}, {"cpu.max": "2000 20000"}


@pytest.fixture
def play(start):
    def play(scene, threads=2, cpus=2, around=(), flags=(), **env):
        program = compile_program(SOURCE, "-ldl", *flags)
        with on_cpus(cpus):
            return start(*around, program, scene, env={"OMP_NUM_THREADS": threads, **env})

    return play


def words(finding):
    return " ".join([finding["message"], *finding["evidence"], finding["remedy"]])


def await_findings(target, expected, *options, passing=()):
    """No report on the way may have a finding of another kind.  Gives the first one's words."""

    def has_all(process):
        assert set(kinds(process)) <= {*expected, *passing}, process["findings"]
        return kinds(process) == expected

    process = wait_for_report(target.pid, has_all, *options)
    assert diagnose_afresh(process) == process
    return process, words(process["findings"][0])


def assert_no_finding(target, *options, times=3):
    wait_for_report(target.pid, lambda process: process["pools"] or process["verdict"] == "running")
    for _ in range(times):
        assert report(*options, target.pid)["findings"] == []


def await_straggler(target, activity):
    """Gives the finding's words.  The first report may catch the thread on its way there."""
    for _ in range(2):
        process, text = await_findings(target, ["straggler"])
        (late,) = [thread for thread in process["threads"]
                   if thread["lwp"] in process["findings"][0]["threads"]]
        if late["lateness"]["activity"] == activity:
            return text
    raise AssertionError(late)


# ---- Stragglers ----

@pytest.mark.parametrize("scene, activity", [
    ("static_loop", "static-loop"), ("dynamic_loop", "dynamic-loop"), ("after_a_loop", None),
    ("in_single", "single"), ("in_task", "task"), ("polls_in_loop", "asleep"),
    ("reads_in_loop", "io")])
def test_what_a_straggler_does(play, scene, activity):
    text = await_straggler(play(scene, **PASSIVE), activity)
    assert ("schedule(dynamic)" in text) == (activity == "static-loop" and "no CPU" not in text)


@pytest.mark.parametrize("args, activity", [((), "static-loop"), (("single",), "single")])
def test_a_straggler_in_fortran(start, args, activity):
    target = start(compile_program("findings/late.f90"), *args, env={"OMP_NUM_THREADS": 2})
    await_straggler(target, activity)


def test_a_core_does_not_show_that_a_working_thread_is_late(play):
    target = play("static_loop", **PASSIVE)
    await_findings(target, ["straggler"])
    core = report(target.gcore(), target.program)
    assert core["findings"] == []
    assert "for thread 1. One moment does not show for how long" in " ".join(core["notes"])


@pytest.mark.parametrize("scene, policy", [
    ("short_regions", "active"), ("short_regions", "passive"),
    ("always_the_same_is_late", "passive")])
def test_short_waits_are_no_finding(play, scene, policy):
    assert_no_finding(play(scene, OMP_WAIT_POLICY=policy))


# ---- Samples ----

def test_samples_find_a_thread_that_is_late_again_and_again(play):
    target = play("always_the_same_is_late", **PASSIVE)
    process, text = await_findings(target, ["straggler"], "--samples", 12, "--interval", 0.005)
    assert "region in always_the_same_is_late" in text and "of 12 samples" in text
    assert process["findings"][0]["threads"] == [target.threads()[1]]


def test_samples_name_a_stripped_region_by_its_address(play):
    target = play("always_the_same_is_late", flags=["-s"], **PASSIVE)
    _, text = await_findings(target, ["straggler"], "--samples", 12, "--interval", 0.005)
    assert "region in slowness+0x" in text


def test_samples_that_end_in_serial_code_are_not_idle(play):
    target = play("mostly_parallel", threads=1)

    def ends_in_serial_code(process):
        assert process["verdict"] == ("running" if process["active_samples"] else "idle")
        assert process["findings"] == []
        return process["active_samples"] and process["last_active_sample"] < 30

    process = wait_for_report(target.pid, ends_in_serial_code, "--samples", 30, "--interval", 0.001)
    assert f"active in {process['active_samples']} of 30 samples" in process["summary"]


# ---- Idle workers ----

@pytest.mark.parametrize("setting, cause, options", [
    ({"OMP_WAIT_POLICY": "active"}, "wait-policy-var is active", ()),
    ({"GOMP_SPINCOUNT": "infinite"}, "GOMP_SPINCOUNT", ("--samples", 10, "--interval", 0.001))])
def test_idle_workers_that_spin(play, setting, cause, options):
    target = play("waits_for_a_request", **setting)
    wait_for_report(target.pid, lambda process: process["pools"] and process["verdict"] == "idle")
    process, text = await_findings(target, ["idle-spinning"], *options)
    assert process["verdict"] == "idle" and cause in text and "OMP_WAIT_POLICY=passive" in text


@pytest.mark.parametrize("threads, setting", [(2, {}), (3, {"OMP_WAIT_POLICY": "active"})])
def test_idle_workers_that_go_to_sleep(play, threads, setting):
    """With more threads than CPUs, libgomp spins only briefly under any policy."""
    target = play("waits_for_a_request", threads, **setting)
    wait_until(lambda: len(target.threads()) == threads, "the workers")
    target.wait_until_asleep()
    assert_no_finding(target, times=1)


# ---- Locks ----

@pytest.mark.parametrize("scene, phrases", [
    ("shares_rand", ["C library's lock in rand(), called in draw", "rand_r"]),
    ("queues_for_critical", ["critical(tally), in queues_for_critical", "reduction"]),
    ("queues_for_mutex", ["pthread mutex ledger, in queues_for_mutex"]),
    ("queues_for_stream", ["stdio stream", "called in queues_for_stream", "buffer"]),
    ("shares_an_arena", ["allocator's lock", "called in shares_an_arena", "MALLOC_ARENA_MAX"])])
def test_contention_is_named(play, scene, phrases):
    target = play(scene, threads=4, MALLOC_ARENA_MAX=1, **PASSIVE)
    _, text = await_findings(target, ["contention"], passing=["oversubscribed"])
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.parametrize("scene", ["has_own_generator", "seldom_in_critical"])
def test_locks_that_nobody_queues_for(play, scene):
    assert_no_finding(play(scene, **PASSIVE))


# ---- CPUs ----

def test_two_busy_pools(play):
    target = play("two_busy_pools")
    wait_until(lambda: "of 2 pools" in await_findings(target, ["oversubscribed"])[1], "both pools")


def test_a_library_pool_beside_a_full_team(play):
    library = compile_program("findings/busy_pool.c", "-shared", "-fPIC", openmp=False,
                              name="libopenblas.so.0", traceable=False)
    _, text = await_findings(play("beside_a_library_pool", LIBRARY=library), ["oversubscribed"])
    assert "3 threads are working, on 2 CPUs" in text and "OPENBLAS_NUM_THREADS" in text


@pytest.mark.parametrize("scene, threads", [("one_computes", 8), ("nested_in_a_full_team", 2)])
def test_threads_that_fit(play, scene, threads):
    target = play(scene, threads, **PASSIVE)

    def all_have_started(process):
        places = [[frame["function"] for frame in each["frames"]] for each in process["threads"]]
        return sum("pause" in str(place) or "compute_for_good" in place
                   for place in places) == threads

    wait_for_report(target.pid, all_have_started)
    assert_no_finding(target, times=1)


def test_a_quota_that_throttles(play):
    with own_cgroup("cpu", *QUOTA) as enter, play("all_compute", around=enter) as target:
        _, text = await_findings(target, ["cpu-quota"])
    assert "2 threads are working" in text and "quota of 0.1 CPUs" in text
    assert "num-procs-var is 2" in text and "OMP_NUM_THREADS=1" in text


def test_a_quota_that_fewer_threads_would_not_help(play):
    with own_cgroup("cpu", *QUOTA) as enter, play("all_compute", 1, around=enter) as target:
        wait_for_report(target.pid, lambda process: process["limits"]["cpu_throttled_periods"])
        assert_no_finding(target, times=1)


def job_findings(*targets):
    document = json.loads(ompstack("--json", *(target.pid for target in targets)).stdout)
    check_part(document["job"], "job")
    assert [process["findings"] for process in document["processes"]] == [[]] * len(targets)
    return document["job"]["findings"]


def test_processes_that_fit_only_one_at_a_time(play):
    targets = play("all_compute"), play("all_compute")
    for target in targets:
        wait_for_report(target.pid, lambda process: [t["state"] for t in process["threads"]]
                        == ["work_parallel"] * 2)
    (finding,) = wait_until(lambda: job_findings(*targets), "the job's finding")
    assert finding["kind"] == "oversubscribed"
    assert "4 threads working between them, on 2 CPUs" in finding["message"]
    assert "OMP_NUM_THREADS=1" in finding["remedy"]
    assert "[oversubscribed]" in ompstack(*(target.pid for target in targets)).stdout
    # To one of them alone, the other is somebody else's load.
    assert_no_finding(targets[0], times=1)


def test_processes_that_fit_together(play):
    assert job_findings(play("all_compute", 1), play("all_compute", 1)) == []
