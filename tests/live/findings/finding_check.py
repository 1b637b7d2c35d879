"""A case is a program and its right answer.  This runs one, and helps to state the answer."""

import copy
import json
import re
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Optional

from harness import compile_program, ompstack, products, report, wait_until
from harness.confine import on_cpus

KINDS = (products.SOURCE / "src/report/finding_kinds.def").read_text()
HANG_FINDINGS = set(re.findall(r'"([a-z-]+)", TOPIC_HANG', KINDS))
SLOWNESS_FINDINGS = set(re.findall(r'"([a-z-]+)", TOPIC_(?:SPEED|SETUP)', KINDS))
# These depend on the machine's CPUs, so they are checked only where a case asks for them.
CPU_FINDINGS = {"oversubscribed", "shared-cpu", "cpu-quota", "idle-spinning", "many-pools"}
# A team has a straggler while one of its members sets the scene.
PASSING_FINDINGS = CPU_FINDINGS | {"straggler"}

REGION_END = "wait_barrier_implicit_parallel"
EXPLICIT = "wait_barrier_explicit"
WORKSHARE = "wait_barrier_implicit_workshare"


class Answer:
    """One process's report, with the source of its program at hand."""

    def __init__(self, process, source):
        self.process = process
        self.source = (products.PROGRAMS / source).read_text().splitlines()
        self.has_agent = any(runtime["agent"] for runtime in process["runtimes"])

    @property
    def code_is_read(self):
        """Whether the machine code can have shown holders: it is x86-64's or aarch64's."""
        program = next((frame["module"] for thread in self["threads"] for frame in thread["frames"]
                        if frame["origin"] == "program"), None)
        if not program:  # the stack ends in clone, which has no unwind table around its call
            return False
        with open(program, "rb") as file:
            return not self["torn"] and file.read(20)[18:] in (b"\x3e\0", b"\xb7\0")

    @property
    def knows_sections(self):
        """Whether the holders of critical sections are known."""
        return self.has_agent or self.code_is_read

    @property
    def knows_paired_locks(self):
        """The same for simple locks, in a program whose every unset follows its own set."""
        is_static = not any("libgomp" in runtime["path"] for runtime in self["runtimes"])
        return self.has_agent or (self.code_is_read and not is_static)

    def __getitem__(self, key):
        return self.process[key]

    def line(self, *texts):
        """The number of the first line with the last text, searching on from each in turn."""
        number = 0
        for text in texts:
            number += 1 + next(i for i, line in enumerate(self.source[number:]) if text in line)
        return number

    def team(self, level=1):
        (region,) = [region for region in self["regions"] if region["level"] == level]
        return region

    def thread(self, lwp):
        (thread,) = [thread for thread in self["threads"] if thread["lwp"] == lwp]
        return thread

    def member(self, number, level=1):
        return self.thread(self.team(level)["members"][number])

    def members(self, level=1, but=()):
        return [self.thread(lwp) for number, lwp in enumerate(self.team(level)["members"])
                if number not in but]

    def finding(self, kind):
        (finding,) = [finding for finding in self["findings"] if finding["kind"] == kind]
        return finding

    def names(self, kind):
        """The threads that the finding of that kind names."""
        return [self.thread(lwp) for lwp in sorted(self.finding(kind)["threads"])]

    def tasks(self, state):
        return [task for task in self["tasks"] if task["state"] == state]


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]


def same_threads(left, right):
    return sorted(thread["lwp"] for thread in left) == sorted(thread["lwp"] for thread in right)


def blocked_in(state, *threads):
    return all(thread["state"] == state and thread["blocked"] for thread in threads)


@dataclass
class Case:
    name: str
    source: str
    args: tuple
    verdict: str
    findings: set
    check: Callable[[Answer], None]
    env: dict = field(default_factory=dict)
    # The verdict and findings that lock holders lead to, if they differ.
    with_agent: Optional[tuple] = None
    # The property of an Answer that says whether those holders are known.
    holders_if: str = "has_agent"
    # The program waits for a line before it forks, or before it goes on to a good end.
    forks: bool = False
    ends_when_told: bool = False
    any_team_size: bool = True
    in_core: bool = True  # a core records no affinity masks
    min_gcc: int = 7
    cpus: Optional[int] = None  # how many it may use

    def __str__(self):
        return self.name

    def start(self, start, optimisation="-O2", env=None, **options):
        """`start` is the fixture of that name, and `options` are its own."""
        program = compile_program(self.source, optimisation)
        with on_cpus(self.cpus) if self.cpus else nullcontext():
            target = start(program, *self.args,
                           env={"OMP_NUM_THREADS": 4, **self.env, **(env or {})}, **options)
        if self.forks:
            fork_now(target)
        return target

    def outcome(self, answer):
        """The right verdict and kinds of finding."""
        if self.with_agent and getattr(answer, self.holders_if):
            return self.with_agent
        return self.verdict, self.findings

    def verify(self, process):
        answer = Answer(process, self.source)
        verdict, findings = self.outcome(answer)
        kinds = {finding["kind"] for finding in process["findings"]}
        # The signal that made a kernel core outranks the hang, whose findings remain.
        if process["signal"]:
            verdict, findings = "crash", findings - SLOWNESS_FINDINGS
        assert process["verdict"] == verdict
        assert kinds - (CPU_FINDINGS - findings) == findings
        assert all(finding["message"] and finding["remedy"] for finding in process["findings"])
        assert process["complete"], process["warnings"]
        self.check(answer)

    def is_right(self, process):
        try:
            self.verify(process)
        except (AssertionError, LookupError, TypeError, ValueError):
            return False
        return True

    def verify_on_the_way(self, process):
        """What holds before the program has reached its state too."""
        verdict, findings = self.outcome(Answer(process, self.source))
        kinds = {finding["kind"] for finding in process["findings"]}
        shown = json.dumps(process, indent=1)
        if (verdict, process["verdict"]) == ("deadlock", "stalled"):
            # A thread outside the team has yet to block.  The report must name it.
            assert any(finding["kind"] == "outside-release" and finding["threads"]
                       for finding in process["findings"]), shown
            verdict, findings = "stalled", findings | {"outside-release"}
        assert process["verdict"] in (verdict, "running", "idle"), shown
        assert kinds - PASSING_FINDINGS <= findings, shown
        assert process["complete"] or process["torn"], shown

    def await_answer(self, target, *options):
        """Looks until the program has reached its state.  Any wrong answer on the way fails."""
        looks = []

        def look():
            before = sleeping_places(target)
            process = report(*options, target.pid, status=(0, 1))
            self.verify_on_the_way(process)
            looks.append(Look(process, before if before == sleeping_places(target) else None))
            return self.is_right(process)

        with suppress(TimeoutError):
            wait_until(look, "the right answer")
        for each in looks:
            if each is looks[-1] or each.saw_the_same_as(looks[-1]):
                self.verify(each.process)
        return looks[-1].process


@dataclass
class Look:
    process: dict
    places: Optional[dict]  # None unless every thread slept throughout

    def stacks(self):
        return [(thread["lwp"], [frame["pc"] for frame in thread["frames"]])
                for thread in self.process["threads"]]

    def has_waking_thread(self):
        """One that has been woken, and has had no CPU since, still has the stack of a sleeper."""
        return any(thread["woke"] or thread["state"] == "overhead"
                   or (thread["wait"] and not thread["blocked"]
                       and not thread["wait"]["spinning"] and not thread["wait"]["timed"])
                   for thread in self.process["threads"])

    def saw_the_same_as(self, other):
        """Whether the program was where `other` found it, so that the answers must agree."""
        if self.places and self.places == other.places:
            return True
        return (not self.process["torn"] and not self.has_waking_thread()
                and self.stacks() == other.stacks())


def sleeping_places(target):
    """Each thread's stack pointer and pc, as the kernel gives them; None unless all sleep."""
    try:
        calls = {lwp: Path(f"/proc/{target.pid}/task/{lwp}/syscall").read_text().split()
                 for lwp in target.threads()}
    except (FileNotFoundError, ProcessLookupError):
        return None
    if ["running"] in calls.values():
        return None
    return {lwp: words[-2:] for lwp, words in calls.items()}


def fork_now(target):
    """Lets the program fork once its workers are idle, and turns `target` to the child."""
    target.wait_for_output(r"^POOL$")

    def at_rest():
        return all(thread["blocked"] or (thread["state"] or "").startswith(("work", "undefined"))
                   for thread in report(target.pid)["threads"])

    wait_until(at_rest, "the workers to rest")
    target.send()
    target.pid = int(target.wait_for_output(r"^CHILD (\d+)$")[1])


def diagnose_afresh(process):
    """What today's rules make of a stored report, from which the diagnosis has been taken out."""
    facts = {**copy.deepcopy(process), "verdict": "unknown", "release": None, "summary": None,
             "notes": [], "findings": []}
    for thread in facts["threads"]:
        if thread["wait"]:
            thread["wait"]["awaits"] = []
    stored = json.dumps({"format": 1, "processes": [facts]})
    merged = ompstack("merge", "--diagnose", "--json", "-", input=stored, status=(0, 1))
    return json.loads(merged.stdout)["processes"][0]


def essentials(process):
    """What must be the same in a live report and in that of a core."""
    def pick(items, *keys):
        return [{key: item[key] for key in keys} for item in items]

    threads = pick(process["threads"], "lwp", "region", "thread_num", "task", "state", "blocked",
                   "loop")
    for thread, whole in zip(threads, process["threads"]):
        wait = whole["wait"] or {}
        thread["wait"] = [wait.get(key) for key in ("kind", "address", "name", "holder", "site")]
    return {
        "threads": threads,
        "regions": pick(process["regions"], "parent", "level", "members", "arrived", "function",
                        "file", "line"),
        "tasks": pick(process["tasks"], "region", "parent", "kind", "state", "thread", "function",
                      "line"),
    }
