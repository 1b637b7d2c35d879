"""Holds libompd's standard interface against what the program recorded."""

import itertools

from .client import (INCOMPATIBLE, INCOMPLETE, LWP, OK, PARALLEL, PTHREAD, TASK, THREAD,
                     UNAVAILABLE, Client)

WORK_SERIAL, WORK_PARALLEL, IDLE = 0x000, 0x001, 0x100


class _Checker:
    def __init__(self, truth, client, optional):
        self.truth, self.client, self.optional = truth, client, optional
        self.icvs = client.icvs()
        # Each handle met, with the record that stands for its thread, region or task.
        self.met = {THREAD: [], PARALLEL: [], TASK: []}

    def check_icvs(self, handle, expected, whose):
        for name, (number, text) in expected.items():
            if name not in self.icvs and name in self.optional:
                continue
            icv, scope = self.icvs[name]
            found = scope, self.client.number(handle, icv), self.client.text(handle, icv)
            has_more = name in ("nthreads-var", "bind-var") and "," in text
            code = INCOMPATIBLE if number is None else INCOMPLETE if has_more else OK
            right = [(handle.scope, (code, number), text)]
            if name in self.optional:
                right.append((handle.scope, (INCOMPLETE, number), None))
            assert found in right, f"{name} is {found}, not {right[0]}, for {whose}"

    def check_space(self):
        self.check_icvs(self.client.space, self.truth.space_icvs(), "the process")
        found = self.client.control_variables()
        expected = {name: value for name, value in self.truth.display.items()
                    if name in found or name not in self.optional}
        assert found == expected, f"the control variables are {found}, not {expected}"

    def check_ids(self, thread, record):
        found = self.client.thread_id(thread, LWP), self.client.thread_id(thread, PTHREAD)
        assert found == (record["lwp"], record["pthread"]), f"ids {found} for {record}"
        self.met[THREAD].append((record["lwp"], thread))

    def find_thread(self, record):
        for kind, key in ((PTHREAD, "pthread"), (LWP, "lwp")):
            thread = self.client.thread(kind, record[key])
            assert thread, f"no thread by its {key} for {record}"
            self.check_ids(thread, record)
        return thread

    def is_league(self, region):
        """The agent shows the serial code around one, which the program cannot record."""
        return self.client.text(region, self.icvs["team-generator-var"][0]) == "teams"

    def check_region(self, region, task):
        assert region, f"no region for {task}"
        team = self.truth.team(task)
        is_new = all(key != team[0]["id"] for key, _ in self.met[PARALLEL])
        self.met[PARALLEL].append((team[0]["id"], region))
        self.check_icvs(region, self.truth.region_icvs(task), task)
        for number, member in enumerate(team if is_new else []):
            self.check_ids(self.client.get(THREAD, "get_thread_in_parallel", region, number),
                           member)
            self.check_task(self.client.get(TASK, "get_task_in_parallel", region, number), member)
        enclosing = self.client.get(PARALLEL, "get_enclosing_parallel_handle", region)
        if encountering := self.truth.parent(team[0]):
            self.check_region(enclosing, encountering)
        else:
            assert not enclosing or self.is_league(region), f"a region encloses {task}"

    def check_task(self, handle, task):
        assert handle, f"no handle for {task}"
        is_new = all(key != task["id"] for key, _ in self.met[TASK])
        self.met[TASK].append((task["id"], handle))
        self.check_icvs(handle, self.truth.task_icvs(task), task)
        if not is_new:
            return
        self.check_region(self.client.get(PARALLEL, "get_task_parallel_handle", handle), task)
        generating = self.client.get(TASK, "get_generating_task_handle", handle)
        if parent := self.truth.parent(task):
            self.check_task(generating, parent)
        else:
            region = self.client.get(PARALLEL, "get_task_parallel_handle", handle)
            assert not generating or self.is_league(region), f"a task generated {task}"

    def check_parked(self, task):
        thread = self.find_thread(task)
        self.check_icvs(thread, self.truth.thread_icvs(task), task)
        state = self.client.state(thread)
        assert state in (None, WORK_PARALLEL if task["level"] else WORK_SERIAL), (state, task)
        self.check_region(self.client.get(PARALLEL, "get_curr_parallel_handle", thread), task)
        self.check_task(self.client.get(TASK, "get_curr_task_handle", thread), task)

    def check_idle(self, record):
        thread = self.find_thread(record)
        assert self.client.state(thread) == IDLE, record
        assert not self.client.get(PARALLEL, "get_curr_parallel_handle", thread), record
        assert not self.client.get(TASK, "get_curr_task_handle", thread), record
        for name, (icv, scope) in self.icvs.items():
            assert scope != THREAD or self.client.number(thread, icv)[0] in (
                UNAVAILABLE, INCOMPATIBLE), f"{name} of an idle worker is stale"

    def check_order(self):
        for met in self.met.values():
            first = {}
            for key, handle in met:
                assert self.client.compare(first.setdefault(key, handle), handle) == 0, key
            lower = dict.fromkeys(first, 0)
            for one, other in itertools.permutations(first, 2):
                lower[one] += self.client.compare(first[other], first[one]) < 0
            assert sorted(lower.values()) == list(range(len(first))), "not a total order"


def check_library(truth, image, optional=()):
    """`optional` names ICVs and control variables that may be withheld.  None may be wrong."""
    with Client(image) as client:
        checker = _Checker(truth, client, optional)
        checker.check_space()
        for task in truth.parked:
            checker.check_parked(task)
        for record in truth.idle:
            checker.check_idle(record)
        for record in truth.bystanders:
            assert not client.thread(LWP, record["lwp"]), record
            assert not client.thread(PTHREAD, record["pthread"]), record
        checker.check_order()
        return checker.icvs
