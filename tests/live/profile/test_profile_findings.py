"""The profile's findings and its JSON, on real programs.  tests/unit/profile has the thresholds."""

import json
import os

import jsonschema
import pytest

from harness import Unavailable, compile_program, ompstack, products, wait_until
from harness.cgroups import own_cgroup

SOURCE = "profile/losses.c"
SHARES = ("work", "barrier", "lock", "scheduling", "idle", "unknown")
SCHEMA = json.loads((products.SOURCE / "src/profile/profile.schema.json").read_text())


@pytest.fixture
def scene(start):
    def play(name, policy="passive", around=()):
        return start(*around, compile_program(SOURCE), name, env={"OMP_WAIT_POLICY": policy})

    return play


def profile_of(*pids, samples=50):
    """A busy machine gives few samples, and of uneven weight, so that may take longer."""
    for seconds in (0.7, 2, 6, 18):
        text = ompstack("profile", "--json", "--rate", 300, "--duration", seconds, *pids).stdout
        profile = json.loads(text)["profile"]
        if profile["effective_samples"] >= samples:
            break
    jsonschema.validate(json.loads(text), SCHEMA)
    for table in (profile, *profile["processes"]):
        assert sum(row[key] for row in table["regions"] for key in SHARES) == pytest.approx(1)
        assert [row["function"] for row in table["regions"]].count(None) == 1
    return profile


def findings(profile, *kinds):
    return [finding for finding in profile["findings"] if finding["kind"] in kinds]


@pytest.mark.parametrize("name, advice", [
    ("static_loop", "schedule is static"),
    ("lopsided_loop", "schedule is static"),
    ("dynamic_loop", "chunk"),
    ("master_part", "master"),
    ("long_task", "task"),
])
def test_a_stragglers_advice_fits(scene, name, advice):
    (finding,) = findings(profile_of(scene(name).pid), "straggler", "contention")
    assert (finding["kind"], finding["function"]) == ("straggler", name)
    assert advice in finding["remedy"]
    assert ("schedule(dynamic)" in finding["remedy"]) == (advice == "schedule is static")
    if name != "long_task":  # whose body has left the stack
        assert f"in calls from {name} at losses.c:" in finding["evidence"][-1]


def test_taking_a_free_lock_is_work(scene):
    if os.uname().machine != "x86_64":
        raise Unavailable("this needs x86-64, whose entry points take a free lock by themselves")
    profile = profile_of(scene("private_locks").pid)
    assert profile["total"]["lock"] == 0 and profile["total"]["work"] > 0.3


def test_taking_a_lock_that_threads_fight_over_is_not(scene):
    pid = scene("short_critical_section").pid
    (finding,) = wait_until(lambda: findings(profile_of(pid), "contention"))
    assert "the unnamed critical section" in finding["message"]


def test_contention_names_the_lock_and_its_line(scene):
    profile = profile_of(scene("critical_section").pid)
    (finding,) = findings(profile, "straggler", "contention")
    assert finding["kind"] == "contention" and "critical(matrix)" in finding["message"]
    lines = (products.PROGRAMS / SOURCE).read_text().splitlines()
    lock = profile["regions"][0]["locks"][0]
    assert lock["name"] == "critical(matrix)" and "/* contended */" in lines[lock["line"] - 1]


@pytest.mark.parametrize("name", ["phases", "master_part"])
def test_a_barrier_is_listed_under_its_directive(scene, name):
    barrier = profile_of(scene(name).pid, samples=20)["regions"][0]["barriers"][0]
    lines = (products.PROGRAMS / SOURCE).read_text().splitlines()
    assert barrier["function"] == name and f"awaited in {name}" in lines[barrier["line"] - 1]


def test_a_loop_with_nowait_has_no_barrier(scene):
    row = profile_of(scene("no_wait").pid, samples=20)["regions"][0]
    assert row["barrier"] > 0 and row["barriers"] == []


def test_a_streams_lock_has_one_name(scene):
    locks = profile_of(scene("one_stream").pid)["regions"][0]["locks"]
    assert {lock["name"] for lock in locks} - {None} == {"the lock of stdout"}


def test_processes_that_share_a_cpu_are_oversubscribed_and_no_more(scene):
    pids = [scene("balanced").pid, scene("balanced").pid]
    for pid in pids:
        os.sched_setaffinity(pid, [min(os.sched_getaffinity(0))])
        for lwp in os.listdir(f"/proc/{pid}/task"):
            os.sched_setaffinity(int(lwp), os.sched_getaffinity(pid))
    profile = profile_of(*pids, samples=3)
    (finding,) = findings(profile, "oversubscribed", "straggler", "contention", "idle-spinning")
    assert finding["kind"] == "oversubscribed" and "2 processes share 1 CPU" in finding["message"]
    assert [row["function"] for row in profile["regions"]].count("balanced") == 1


@pytest.mark.parametrize("policy, count", [("active", 1), ("passive", 0)])
def test_idle_workers_that_spin(scene, policy, count):
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("libgomp hardly spins with one CPU; allow the tests two")
    profile = profile_of(scene("idle_workers", policy).pid)
    messages = [finding["message"] for finding in findings(profile, "idle-spinning")]
    assert len(messages) == count and all("wait policy is active" in each for each in messages)
    assert findings(profile, "oversubscribed") == []


def test_a_quota_that_throttles(scene):
    with own_cgroup("cpu", {"cpu.cfs_quota_us": "2000"}, {"cpu.max": "2000 100000"}) as enter:
        with scene("balanced", around=enter) as target:
            text = ompstack("profile", "--duration", 1, target.pid).stdout
    assert "[cpu-quota] The cgroup of the process has a quota of 0.02 CPU," in text
    assert "OMP_NUM_THREADS=1" in text


def test_merge_says_what_a_profile_is(scene, tmp_path):
    path = tmp_path / "profile.json"
    ompstack("profile", "--json", "--duration", 0.05, "-o", path, scene("idle_workers").pid)
    assert f"{path} is a profile, not a report" in ompstack("merge", path, status=2).stderr
