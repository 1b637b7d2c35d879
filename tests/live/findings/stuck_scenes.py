"""The right answers for the scenes of forks.c and stuck_teams.c."""

from dataclasses import dataclass, field
from typing import Callable, Optional

from finding_check import CPU_FINDINGS, HANG_FINDINGS, Answer, diagnose_afresh

from harness import compile_program, report, wait_for_report

FORKS = "findings/forks.c"
TEAMS = "findings/stuck_teams.c"
SAMPLES = ("--samples", 3, "--interval", 0.04)
CAUSES = HANG_FINDINGS - {"outside-release"} | {"stack-overflow"}


@dataclass
class Scene:
    source: str
    name: str
    verdict: str
    findings: list  # their kinds, in order
    check: Optional[Callable[[Answer], None]] = None
    args: tuple = ()
    env: dict = field(default_factory=dict)
    options: tuple = ()  # of ompstack; a scene with some has no answer in a core

    def __str__(self):
        return "-".join([self.name, *self.args])

    def start(self, start, *flags, threads=2, **options):
        env = {"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive", **self.env}
        return start(compile_program(self.source, *flags, "-lm"), self.name, *self.args, env=env,
                     **options)

    def verify(self, process):
        # The signal that made a kernel core outranks the verdict, and what is merely slow.
        expected = [kind for kind in self.findings if kind in CAUSES or not process["signal"]]
        assert steady_kinds(process) == expected
        assert process["verdict"] == ("crash" if process["signal"] else self.verdict)
        assert process["complete"], process["warnings"]
        if self.check:
            self.check(Answer(process, self.source))

    def await_answer(self, target):
        """No look on the way may name another cause."""

        def has_settled(process):
            assert set(steady_kinds(process)) & CAUSES <= set(self.findings), process["findings"]
            return (process["verdict"], steady_kinds(process)) == (self.verdict, self.findings)

        if not self.options:
            target.wait_until_asleep()
        process = wait_for_report(target.pid, has_settled, *self.options)
        self.verify(process)
        return process

    def check_everywhere(self, target):
        """Live, from the stored report, and from a core if that has the facts."""
        live = self.await_answer(target)
        assert diagnose_afresh(live) == live
        if not self.options and self.verdict != "stalled":
            self.verify(report(target.kernel_core(), target.program))


def steady_kinds(process):
    return [each["kind"] for each in process["findings"] if each["kind"] not in CPU_FINDINGS]


# ---- Forks, and workers that end ----

def blames_main_thread(answer):
    assert answer["pid"] in answer.finding("fork-after-parallel")["threads"]
    assert not any(pool["exited"] for pool in answer["pools"])


def spares_other_pool(answer):
    blames_main_thread(answer)
    (other,) = [pool for pool in answer["pools"] if pool["owner"] != answer["pid"]]
    assert not other["lost_in_fork"] and answer.thread(other["owner"])["role"] == "initial"


def is_not_of_a_fork(answer):
    assert not any(pool["lost_in_fork"] for pool in answer["pools"])
    finding = answer.finding("missing-thread")
    in_doubt = any(pool["cause_in_doubt"] for pool in answer["pools"])
    assert ("forked" in finding["message"] + finding["remedy"]) == in_doubt


def has_surely_ended(answer):
    is_not_of_a_fork(answer)
    assert "ended without leaving" in answer.finding("missing-thread")["message"]


def names_both_causes(answer):
    remedy = answer["findings"][0]["remedy"]
    assert "pthread_exit" in remedy and "Fork before" in remedy
    assert "only its parent has" not in answer["summary"]


def has_no_note_on_forks(answer):
    assert "fork" not in " ".join(note.replace("forks.c", "").replace("fork_", "")
                                  for note in answer["notes"])


def fork(name, check=blames_main_thread, more=(), **options):
    return Scene(FORKS, name, "deadlock", ["fork-after-parallel", *more], check, **options)


def ended(name, check, *args):
    return Scene(FORKS, name, "deadlock", ["missing-thread"], check, args)


HUGE_STACKS = {"OMP_STACKSIZE": "64M"}
FORK_SCENES = [
    *map(fork, ["fork_then_joined_thread", "fork_then_exiting_thread", "fork_then_many_threads",
                "fork_then_larger_team", "fork_then_smaller_team", "fork_then_late_thread",
                "fork_then_late_joined_thread", "fork_from_other_thread", "fork_twice_as_daemon",
                "fork_before_docking"]),
    fork("fork_then_other_pool", spares_other_pool),
    fork("fork_then_stacks_unmapped_late", env=HUGE_STACKS),
    ended("worker_exits_then_thread", has_surely_ended, "child"),
    ended("worker_is_joined_then_joined_thread", has_surely_ended),
    ended("worker_is_joined_then_joined_thread", is_not_of_a_fork, "child"),
    ended("worker_is_joined_then_thread", is_not_of_a_fork, "child"),
    ended("idle_worker_is_cancelled", has_surely_ended),
    ended("idle_worker_is_cancelled", is_not_of_a_fork, "child"),
    Scene(FORKS, "all_workers_are_joined", "deadlock", ["fork-after-parallel"], names_both_causes,
          ("child",)),
    ended("all_workers_are_joined", has_surely_ended),
    Scene(FORKS, "fork_before_region", "idle", [], has_no_note_on_forks),
]


# ---- Jumps ----

def left(function, consequence, count=1):
    def check(answer):
        finding = answer.finding("region-abandoned")
        assert f"hread 0 has left the region in {function} at" in finding["message"]
        assert consequence in finding["message"]
        (thread,) = answer.names("region-abandoned")
        assert thread["abandoned_regions"] == count
        abandoned = [region for region in answer["regions"] if region["abandoned"]]
        assert abandoned[0]["function"] == function

    return check


def left_and_serialized(answer):
    left("sort_keys", "why the region in sum_column at")(answer)
    assert answer["regions"][-1]["function"] == "sum_column"
    assert not answer["regions"][-1]["abandoned"]


def has_left_nothing(answer):
    assert not any(thread["abandoned_regions"] for thread in answer["threads"])


def jump(name, check, verdict="running"):
    return Scene(TEAMS, name, verdict, ["region-abandoned"], check)


JUMP_SCENES = [
    jump("jump_then_idle", left("sort_keys", "counts as nested")),
    jump("jump_then_region", left_and_serialized),
    jump("jump_on_other_thread", left_and_serialized),
    jump("jump_twice_then_region", left("sort_keys", "has one thread", count=2)),
    jump("jump_then_barrier", left("sort_keys", "waits at a barrier"), "deadlock"),
    jump("jump_from_task", left("sort_in_task", "counts as nested")),
    jump("jump_from_nested_region", left("sort_keys", "counts as nested")),
    Scene(TEAMS, "jump_within_region", "running", ["straggler", "serialized-region"],
          has_left_nothing),
    Scene(TEAMS, "coroutine_within_region", "running", ["straggler"], has_left_nothing),
]


# ---- Tasks ----

def starves_the_producers(answer):
    finding = answer.finding("tasks-starved")
    assert sorted(finding["threads"]) == sorted(answer.team()["members"])
    assert "2 ready tasks have no thread" in finding["message"]
    assert f"stuck_teams.c:{answer.line('the producer')} is ready" in finding["evidence"][-1]


def starved(name, verdict, *findings):
    return Scene(TEAMS, name, verdict, list(findings), starves_the_producers)


TASK_SCENES = [
    starved("tasks_block_on_semaphore", "deadlock", "tasks-starved"),
    starved("tasks_block_on_condition", "deadlock", "tasks-starved"),
    starved("tasks_block_on_lock", "deadlock", "lock-never-released", "tasks-starved"),
    starved("tasks_block_beside_a_thread", "stalled", "tasks-starved", "outside-release"),
    Scene(TEAMS, "tasks_block_with_none_queued", "deadlock", ["blocked-forever"]),
    Scene(TEAMS, "tasks_wait_for_one_that_works", "running", []),
]


# ---- Loops ----

def looping(function):
    def check(answer):
        assert answer.names("busy-loop") == [answer.member(0)]
        assert answer.member(0)["stays_in_loop"]["function"] == function
        assert answer["summary"].startswith(f"thread 0 stays in one loop in {function} at")

    return Scene(TEAMS, f"loop_{function}", "running", ["busy-loop"], check, options=SAMPLES)


def advancing(function):
    return Scene(TEAMS, f"loop_{function}", "running", ["straggler"], options=SAMPLES)


LOOP_SCENES = [
    *map(looping, ["polls", "polls_a_plain_flag", "polls_and_sleeps", "never_converges",
                   "follows_a_ring"]),
    *map(advancing, ["counts", "converges_for_each_item", "watches_the_clock", "sleeps_once"]),
]


# ---- Stacks ----

def overruns_thread_2(answer):
    assert answer.names("stack-overflow") == [answer.member(1)]
    assert answer.member(1)["stack"]["victim"] == answer.member(2)["lwp"]
    assert "OMP_STACKSIZE=" in answer.finding("stack-overflow")["remedy"]
    assert answer["summary"].startswith("thread 1 overflowed its stack in use_stack at")


SMALL_STACKS = {"OMP_NUM_THREADS": 3, "OMP_STACKSIZE": "1M"}
STACK_SCENES = [
    Scene(TEAMS, "stack_overrun", "running", ["stack-overflow", "straggler"], overruns_thread_2,
          env=SMALL_STACKS),
    Scene(TEAMS, "stack_nearly_full", "running", ["straggler"], env=SMALL_STACKS),
]

SCENES = FORK_SCENES + JUMP_SCENES + TASK_SCENES + LOOP_SCENES + STACK_SCENES


def named(*names):
    return [scene for scene in SCENES if str(scene) in names]
