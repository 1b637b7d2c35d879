"""The tables of docs/api.md name all of OMPD 6.0, and say what the library answers."""

import re
from ctypes import byref, c_int, c_int64, c_uint64, c_void_p

import pytest

from harness import products
from live.oracle import SCENES, Client, LiveImage, Truth
from live.oracle.client import LWP, PARALLEL, SPACE, TASK, THREAD

MANUAL = (products.SOURCE / "docs/api.md").read_text()
HEADER = (products.INCLUDE / "omp-tools.h").read_text()
STATUSES = {int(code): name for name, code in re.findall(r"ompd_rc_(\w+) = (\d+)", HEADER)}
# Section 3.1 of the specification.
STANDARD_ICVS = """
    active-levels affinity-format available-devices bind cancel debug def-allocator default-device
    device-num display-affinity dyn explicit-task final-task free-agent free-agent-thread-limit
    league-size levels max-active-levels max-task-priority nteams nthreads num-devices num-procs
    place-assignment place-partition run-sched stacksize structured-thread-limit target-offload
    team-generator team-num team-size teams-thread-limit thread-limit thread-num tool
    tool-libraries tool-verbose-init wait-policy""".split()


class RecordingClient(Client):
    """Notes the first status of each routine."""

    def __init__(self, image):
        super().__init__(image)
        self.statuses = {}

    def call(self, name, *arguments, allow=()):
        code = super().call(name, *arguments, allow=STATUSES)
        self.statuses.setdefault(f"ompd_{name}", STATUSES[code])
        return code


def call_every_routine(client, lwp):
    """Gives a handle of each scope."""
    def room():
        return byref((c_uint64 * 3)())

    space = client.space
    thread = client.thread(LWP, lwp)
    region = client.get(PARALLEL, "get_curr_parallel_handle", thread)
    task = client.get(TASK, "get_curr_task_handle", thread)
    client.get(PARALLEL, "get_enclosing_parallel_handle", region)
    client.get(PARALLEL, "get_task_parallel_handle", task)
    client.get(THREAD, "get_thread_in_parallel", region, 0)
    client.get(TASK, "get_task_in_parallel", region, 0)
    client.get(TASK, "get_generating_task_handle", task)
    client.get(TASK, "get_scheduling_task_handle", task)
    for handle in thread, region, task:
        client.compare(handle, handle)
    client.thread_id(thread, LWP)
    client.state(thread)
    client.control_variables()
    levels, _ = client.icvs()["levels-var"]
    client.number(region, levels)
    client.text(region, levels)

    client.call("get_api_version", room())
    client.call("get_version_string", room())
    client.call("get_omp_version", space, room())
    client.call("get_device_from_thread", thread, room())
    client.call("get_task_function", task, room())
    client.call("get_task_frame", task, room(), room())
    client.call("get_tool_data", task, TASK, room(), room())
    client.call("device_initialize", space, c_void_p(1), c_uint64(2), c_uint64(8), room(), room())

    owned = [c_void_p() for _ in range(4)]
    version, state, kinds, sizes = map(byref, owned)
    client.call("get_omp_version_string", space, version)
    client.call("enumerate_states", space, c_int64(0x102), room(), state, room())
    client.call("get_device_thread_id_kinds", space, kinds, sizes, byref(c_int()))
    for block in owned:
        client._free_memory(block.value)
    return {SPACE: space, THREAD: thread, PARALLEL: region, TASK: task}


@pytest.mark.parametrize("agent", [False, True])
def test_the_tables_are_true(start, agent):
    scene = SCENES["undeferred"]
    target = start(scene.build("-O2"), scene.name, env=scene.environment(), agent=agent,
                   libgomp="")
    truth = Truth(target.output, target.program)
    with RecordingClient(LiveImage(truth, target.pid)) as client:
        handles = call_every_routine(client, truth.parked[0]["lwp"])
        icvs = client.icvs()
        values = {name: client.text(handles[scope], icv) for name, (icv, scope) in icvs.items()}

    routines = re.findall(r"^\| `(ompd_\w+)` \| (\w+) \| (\w+) \|", MANUAL, re.MULTILINE)
    assert set(client.statuses) == set(re.findall(r"^ompd_rc_t (\w+)\(", HEADER, re.MULTILINE))
    assert {name: statuses[agent] for name, *statuses in routines} == client.statuses

    rows = re.findall(r"^\| (`[^|]*-var`) \| (\w+) \|", MANUAL, re.MULTILINE)
    assert {name: value for names, value in rows for name in re.findall("`(.*?)-var`", names)} == {
        name: "unavailable" if values[f"{name}-var"] is None else "given" for name in STANDARD_ICVS}
