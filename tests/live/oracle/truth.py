"""What an oracle program printed, and the ICVs that follow from it."""

import json
import re
from pathlib import Path

MONOTONIC = 0x80000000
SCHEDULES = {1: "static", 2: "dynamic", 3: "guided", 4: "auto"}
BINDINGS = ["false", "true", "master", "close", "spread"]
OFFLOADS = ["DEFAULT", "MANDATORY", "DISABLED"]
ALLOCATORS = dict(enumerate((f"omp_{name}_mem_alloc" for name in (
    "default", "large_cap", "const", "high_bw", "low_lat", "cgroup", "pteam", "thread")), 1))
INT64_MAX = 2**63 - 1


def _number(value):
    return min(value, INT64_MAX), str(value)


def _places(partition):
    def runs(cpus):
        for first in (cpu for cpu in cpus if cpu - 1 not in cpus):
            length = next(n for n in range(1, len(cpus) + 1) if first + n not in cpus)
            yield f"{first}:{length}" if length > 1 else str(first)

    return ",".join("{" + ",".join(runs(cpus)) + "}" for cpus in partition)


class Truth:
    """Each *_icvs method maps a name to its number, None if it has none, and its text."""

    def __init__(self, output, program):
        records = [json.loads(line) for line in re.findall(r'\{"record".*', output)]

        def of(*kinds):
            return [record for record in records if record["record"] in kinds]

        self.tasks = {task["id"]: task for task in of("initial", "implicit", "explicit")}
        self.parked = [self.tasks[thread["task"]] for thread in of("parked") if thread["task"]]
        self.bystanders = [thread for thread in of("parked") if not thread["task"]]
        self.idle = of("idle")
        self.modules = [(Path(module["path"] or program), module["base"])
                        for module in of("module")]
        (self.start,), (self.process,) = of("start"), of("process")
        assert self.parked and "OPENMP DISPLAY ENVIRONMENT" in output, output
        # GCC 11 replaced nest-var, and began to show OMP_ALLOCATOR.
        self.has_nest_var = "OMP_ALLOCATOR = " not in output
        self.display = self._read_display(output)

    def _read_display(self, output):
        lines = re.findall(r"^  (?:\[(host|all)\] )?(\w+) = '(.*)'$", output, re.MULTILINE)
        display = {name: value for _, name, value in lines}
        if any(device for device, _, _ in lines):
            # From GCC 13 on these show what was set, and not what that implies.
            for name, first in (("OMP_NUM_THREADS", str(self.start["max_threads"])),
                                ("OMP_PROC_BIND", BINDINGS[self.start["bind"]].upper())):
                display[name] = ",".join([first, *display[name].split(",")[1:]])
            display["OMP_MAX_ACTIVE_LEVELS"] = str(self.start["max_active_levels"])
            display["OMP_NESTED"] = str(self.start["max_active_levels"] > 1).upper()
        # The program can change these for all threads.
        changing = {"OMP_AFFINITY_FORMAT": "affinity_format", "OMP_NUM_TEAMS": "max_teams",
                    "OMP_TEAMS_THREAD_LIMIT": "teams_thread_limit"}
        if self.has_nest_var:
            changing["OMP_MAX_ACTIVE_LEVELS"] = "max_active_levels"
        display.update({name: str(self.process[key]) for name, key in changing.items()
                        if key in self.process})
        return display

    def parent(self, task):
        return self.tasks.get(task["parent"])

    def implicit(self, task):
        """The implicit or initial task from which `task` descends within its region."""
        return self.implicit(self.parent(task)) if task["record"] == "explicit" else task

    def team(self, task):
        """The implicit tasks of the region that `task` is in, by thread number."""
        task = self.implicit(task)
        if task["record"] == "initial":
            return [task]
        members = [other for other in self.tasks.values()
                   if other["record"] == "implicit" and other["parent"] == task["parent"]]
        assert len(members) == task["team_size"]
        return sorted(members, key=lambda member: member["thread_num"])

    def _inner_items(self, variable, task):
        return self.display[variable].lower().split(",")[task["level"] + 1:]

    def space_icvs(self):
        process, display = self.process, self.display
        icvs = {
            "cancel-var": _number(process["cancellation"]),
            "max-task-priority-var": _number(process["max_task_priority"]),
            "num-procs-var": _number(process["num_procs"]),
            "ompd-num-procs-var": _number(process["num_procs"]),
            "stacksize-var": _number(int(display["GOMP_STACKSIZE"])),
            "wait-policy-var": (int(display["OMP_WAIT_POLICY"] == "ACTIVE"),
                                display["OMP_WAIT_POLICY"].lower()),
            "gomp-spin-count-var": _number(int(display["GOMP_SPINCOUNT"])),
            "tool-var": _number(0),
            "tool-libraries-var": (None, ""),
            "tool-verbose-init-var": (None, "disabled"),
            "def-sched-var": (1, "static,0"),
        }
        if (text := display.get("OMP_AFFINITY_FORMAT")) is not None:
            icvs["affinity-format-var"] = (None, text)
            icvs["gomp-affinity-format-length-var"] = _number(len(text))
            icvs["display-affinity-var"] = _number(int(display["OMP_DISPLAY_AFFINITY"] == "TRUE"))
        if text := display.get("OMP_TARGET_OFFLOAD"):
            icvs["target-offload-var"] = (OFFLOADS.index(text), text.lower())
        if "OMP_NUM_TEAMS" in display:
            icvs["nteams-var"] = _number(int(display["OMP_NUM_TEAMS"]))
            icvs["teams-thread-limit-var"] = _number(int(display["OMP_TEAMS_THREAD_LIMIT"]))
        return icvs

    def thread_icvs(self, task):
        counts = [str(task["max_threads"]), *self._inner_items("OMP_NUM_THREADS", task)]
        icvs = {
            "dyn-var": _number(task["dynamic"]),
            "nthreads-var": (task["max_threads"], ",".join(counts)),
            "default-device-var": _number(task["default_device"]),
            "thread-num-var": _number(task["thread_num"]),
            "ompd-thread-num-var": _number(task["thread_num"]),
            "place-partition-var": (len(task["partition"]), _places(task["partition"])),
        }
        if "allocator" in task:
            icvs["def-allocator-var"] = (task["allocator"], ALLOCATORS[task["allocator"]])
        return icvs

    @staticmethod
    def region_icvs(task):
        return {
            "levels-var": _number(task["level"]),
            "active-levels-var": _number(task["active_level"]),
            "team-size-var": _number(task["team_size"]),
            "ompd-team-size-var": _number(task["team_size"]),
        }

    def task_icvs(self, task):
        kind = SCHEDULES[task["schedule"] & ~MONOTONIC]
        modifier = "monotonic:" if task["schedule"] & MONOTONIC and kind != "static" else ""
        bindings = [BINDINGS[task["bind"]], *self._inner_items("OMP_PROC_BIND", task)]
        explicit = int(task["record"] == "explicit")
        icvs = {
            "run-sched-var": (None, f"{modifier}{kind},{task['chunk']}"),
            "gomp-run-sched-chunk-size-var": _number(task["chunk"]),
            "thread-limit-var": _number(task["thread_limit"]),
            "max-active-levels-var": _number(task["max_active_levels"]),
            "bind-var": (task["bind"], ",".join(bindings)),
            "explicit-task-var": _number(explicit),
        }
        for name in ("final-task-var", "ompd-final-var", "ompd-final-task-var"):
            icvs[name] = _number(task["final"])
        for name in ("implicit-task-var", "ompd-implicit-var", "ompd-implicit-task-var"):
            icvs[name] = _number(1 - explicit)
        if self.has_nest_var:
            icvs["nest-var"] = _number(task["nested"])
            icvs["max-active-levels-var"] = _number(self.process["max_active_levels"])
        return icvs
