"""The calls of gompd.h on a real program, with GDB supplying registers and frames."""

import bisect
import json
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import compile_program, products, run

TOP, MIDDLE = 2**64 - 1001, 2**63 - 1


class Mark(NamedTuple):
    lwp: int
    local: int
    pc: int


class Look:
    def __init__(self, target, agent, max_priority):
        self.agent, self.max_priority = agent, max_priority
        path = target.directory / "dump.json"
        result = run("gdb", "-nx", "-batch", "-p", target.pid, "-x", products.GDB_SCRIPT,
                     "-x", Path(__file__).with_name("extension_dump.py"), env={"DUMP": path})
        assert path.exists(), result.stderr
        self.dumps = json.loads(path.read_text())
        self.dump = self.dumps["frozen"]
        self.lwps = target.threads()
        self.threads = {thread["lwp"]: thread for thread in self.dump["threads"]}
        self.primaries = {name: int(lwp) for name, lwp in
                          re.findall(r"^SCENE (\w+) (\d+)$", target.output, re.MULTILINE)}
        self.marks = {label: Mark(*(int(number, 0) for number in numbers.split()))
                      for label, numbers in
                      re.findall(r"^MARK (\w+) (.*)$", target.output, re.MULTILINE)}
        self.symbols = sorted((int(address, 16), name) for address, name in re.findall(
            r"^(\w+) \w (\S+)$", run("nm", target.program).stdout, re.MULTILINE))

    def symbol_at(self, address):
        """The start and name of the function or variable."""
        return self.symbols[bisect.bisect(self.symbols, (address, "~")) - 1]

    def region(self, scene):
        (region,) = (region for region in self.dump["regions"]
                     if region["level"] == 1 and region["primary"] == self.primaries[scene])
        return region

    def team(self, scene):
        return [self.threads[member["lwp"]] for member in self.region(scene)["members"]]

    def stack(self, scene, number):
        """A thread's tasks in the region, from the current one down."""
        tasks = {task["id"]: task for task in self.region(scene)["running"]}
        stack = [tasks[self.team(scene)[number]["task"]]]
        while stack[-1]["scheduling"]:
            stack.append(tasks[stack[-1]["scheduling"]])
        return stack


@pytest.fixture(scope="module", ids=["O0", "O2", "priorities", "agent"],
                params=[("-O0", False, 0), ("-O2", False, 0), ("-O2", False, 9), ("-O2", True, 9)])
def look(request, start_for_module):
    optimization, agent, max_priority = request.param
    target = start_for_module(compile_program("extension/work.c", optimization, "-no-pie"),
                              agent=agent, env={"OMP_MAX_TASK_PRIORITY": max_priority})
    target.wait_until_asleep()
    return Look(target, agent, max_priority)


def pick(record, *keys):
    return tuple(record[key] for key in keys)


def test_freezing_changes_no_answer(look):
    assert look.dumps["frozen"] == look.dumps["thawed"]


def test_iterators_list_everything_once(look):
    scenes = len(look.primaries)
    assert sorted(thread["lwp"] for thread in look.dump["threads"]) == look.lwps
    assert sorted(pick(pool, "owner", "workers", "docked") for pool in look.dump["pools"]) == [
        (lwp, 1, 0) for lwp in sorted(look.primaries.values())]
    # Serial code and a team for each scene, and the main thread's serial code.
    ids = [region["id"] for region in look.dump["regions"]]
    assert len(set(ids)) == len(ids) == 2 * scenes + 1
    for index, region in enumerate(look.dump["regions"]):
        assert region["parent"] in (ids[:index] if region["level"] else [None])


def test_a_visitor_can_stop_early(look):
    assert look.dump["first_threads"] == [thread["lwp"] for thread in look.dump["threads"][:3]]
    assert look.dump["first_regions"] == [region["id"] for region in look.dump["regions"][:3]]
    for region in look.dump["regions"]:
        assert region["first_pending"] == [task["id"] for task in region["pending"][:1]]


def test_ids_lead_back_to_their_handles(look):
    tasks = [task for region in look.dump["regions"]
             for task in region["running"] + region["pending"]]
    assert len({task["id"] for task in tasks}) == len(tasks)
    assert all(entity["found_by_id"] for entity in tasks + look.dump["regions"])


def test_regions_name_their_members_and_function(look):
    for scene in look.primaries:
        region = look.region(scene)
        assert [pick(thread, "role", "region", "thread_num") for thread in look.team(scene)] == [
            ("initial", region["id"], 0), ("pool_worker", region["id"], 1)]
        assert (region["function"], f"{scene}._omp_fn.0") in look.symbols
        assert pick(region, "in_transition", "requested_size") == (False, 2 if look.agent else None)


def test_queued_tasks(look):
    region, parent = look.region("queued"), look.stack("queued", 0)[0]
    assert pick(region, "tasks_unfinished", "tasks_queued") == (3, 3) and parent["children"] == 3
    assert sorted(pick(task, "priority", "is_final") for task in region["pending"]) == [
        (min(priority, look.max_priority), priority == 3) for priority in (1, 2, 3)]
    for task in region["pending"]:
        assert pick(task, "state", "parent", "thread") == ("queued", parent["id"], None)
        assert look.symbol_at(task["function"]) == (task["standard_function"], "queued._omp_fn.1")


def test_dependences(look):
    first, second, third = sorted(look.region("dependences")["pending"],
                                  key=lambda task: look.symbol_at(task["function"])[1])

    def holds(task):
        return task["state"], [
            (edge["predecessor"], look.symbol_at(edge["address"])[1], edge["is_in"])
            for edge in task["dependences"]]

    assert holds(first) == ("queued", [])
    assert holds(second) == ("blocked", [(first["id"], "x", True)])
    assert holds(third) == ("blocked", [(second["id"], "y", False)])
    assert {task["parent"] for task in (first, second, third)} == {
        look.team("dependences")[0]["task"]}


def test_a_detached_task_and_its_successor(look):
    region = look.region("detached")
    blocked, detached = sorted(region["pending"], key=lambda task: task["state"])
    assert (blocked["state"], detached["state"]) == ("blocked", "detached")
    assert [edge["predecessor"] for edge in blocked["dependences"]] == [detached["id"]]
    assert pick(region, "tasks_detached", "tasks_queued", "arrived_end") == (1, 0, 1)
    assert [pick(thread["wait"], "state", "blocked") for thread in look.team("detached")] == [
        ("wait_taskwait", True), ("wait_barrier_implicit_parallel", True)]


@pytest.mark.parametrize("scene, number, labels", [
    ("stacked", 0, ["undeferred", "grouped", "awaited", "implicit"]),
    ("stolen", 1, ["stolen", "thief"]),
])
def test_scheduling_tasks_with_their_functions_and_frames(look, scene, number, labels):
    stack = look.stack(scene, number)
    if look.max_priority and not look.agent and len(stack) < len(labels):
        # With priorities a waiting task may run any other, so frames prove less.
        labels = labels[:len(stack)]
    assert len(stack) == len(labels)
    for index, (task, label) in enumerate(zip(stack, labels)):
        mark = look.marks[label]
        leave, enter = task["frames"]
        assert pick(task, "state", "thread") == ("suspended" if index else "running", mark.lwp)
        assert task["function"] == task["standard_function"] == look.symbol_at(mark.pc)[0]
        assert enter <= mark.local < leave
        assert enter >= stack[index - 1]["frames"][0] if index else enter == 0


def test_a_stolen_task_keeps_its_parent(look):
    assert look.stack("stolen", 1)[0]["parent"] == look.team("stolen")[0]["task"]


@pytest.mark.parametrize("scene, schedule, chunk, first, following, end, step", [
    ("dynamic", "dynamic", 3, 10, 22, 100, 2),
    ("guided", "guided", 5, 10, 10 + 2 * (23 + 11), 100, 2),
    ("runtime_static", "static", 4, 10, None, 100, 2),
    ("downward", "dynamic", 2, 10, -18, -100, -7),
    ("unsigned_upward", "dynamic", 1, MIDDLE - 9, MIDDLE - 3, TOP, 3),
    ("unsigned_downward", "dynamic", 4, TOP, TOP - 40, MIDDLE, -5),
    ("combined", "dynamic", 6, 0, 12, 50, 1),
    ("ordered", "dynamic", 1, 10, 12, 100, 1),
    ("sections", "dynamic", 1, 1, 3, 3, 1),
])
def test_loops(look, scene, schedule, chunk, first, following, end, step):
    loop, other = (thread["loop"] for thread in look.team(scene))
    assert loop and loop == other
    assert pick(loop, "schedule", "chunk", "next", "end", "step") == (
        schedule, chunk, following, end, step)
    assert loop["first"] == (first if look.agent or schedule == "static" else None)
    assert pick(loop, "is_sections", "is_unsigned", "ordered") in [
        (scene == "sections", unsigned, ordered)
        for unsigned in ([True] if "unsigned" in scene else [False, None])
        for ordered in ([1] if scene == "ordered" else [0, None])]


@pytest.mark.parametrize("scene", ["inline_static", "after_loop", "queued"])
def test_no_loop_where_libgomp_runs_none(look, scene):
    assert [thread["loop"] for thread in look.team(scene)] == [None, None]
