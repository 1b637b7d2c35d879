"""Holds a process of `ompstack --json` against what the program recorded."""


class _Checker:
    def __init__(self, truth, process):
        self.truth = truth
        self.threads = {thread["lwp"]: thread for thread in process["threads"]}
        self.regions = {region["id"]: region for region in process["regions"]}
        self.tasks = {task["id"]: task for task in process["tasks"]}
        self.regions_met = set()

    def check_region(self, key, task):
        region, team = self.regions[key], self.truth.team(task)
        self.regions_met.add(key)
        found = region["level"], region["team_size"], region["members"]
        assert found == (task["level"], len(team), [member["lwp"] for member in team]), region
        if encountering := self.truth.parent(team[0]):
            self.check_region(region["parent"], encountering)
        else:
            assert region["parent"] is None, region

    def check_task(self, key, task, state):
        found = self.tasks[key]
        kind = "explicit" if task["record"] == "explicit" else "implicit"
        assert (found["kind"], found["state"], found["thread"]) == (kind, state, task["lwp"]), found
        self.check_region(found["region"], task)
        if parent := self.truth.parent(task):
            self.check_task(found["parent"], parent, "suspended")
        else:
            assert found["parent"] is None, found

    def check_parked(self, task):
        thread = self.threads[task["lwp"]]
        state = "work_parallel" if task["level"] else "work_serial"
        assert (thread["thread_num"], thread["state"]) == (task["thread_num"], state), thread
        self.check_region(thread["region"], task)
        self.check_task(thread["task"], task, "running")

    def check_outside(self, record, state):
        thread = self.threads[record["lwp"]]
        assert (thread["state"], thread["region"], thread["task"]) == (state, None, None), thread


def check_report(truth, process, optional=()):
    """`optional` names ICVs that may be withheld."""
    assert process["complete"], process["warnings"]
    checker = _Checker(truth, process)
    for task in truth.parked:
        checker.check_parked(task)
    for record in truth.idle:
        checker.check_outside(record, "idle")
    for record in truth.bystanders:
        checker.check_outside(record, "undefined")
    assert checker.regions_met == set(checker.regions), "a region too many"
    verdict = "running" if any(task["level"] for task in truth.parked) else "idle"
    # It takes a fatal signal to get a core from the kernel.
    assert process["verdict"] in (verdict, process["signal"] and "crash"), process["verdict"]
    (runtime,) = process["runtimes"]
    for name, (number, text) in truth.space_icvs().items():
        if name.startswith("ompd-") or (name in optional and name not in runtime["icvs"]):
            continue
        value = runtime["icvs"][name]
        assert value == (text if isinstance(value, str) else number), f"{name} is {value}"
