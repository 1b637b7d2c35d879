"""Counts the standard callbacks that it takes to ask about one thread.

The questions are its handle, its state, its regions and its tasks outward to serial code, its
task's function and frames, and seven ICVs.  The client never promises that the target stays
stopped.  It has already opened the address space, listed the ICVs and asked about another thread,
so what is learnt once for a process is not counted.
"""

from ctypes import byref, c_uint64

from harness import Target
from harness.table import Table
from live.oracle import SCENES, Client, LiveImage, Truth
from live.oracle.client import LWP, OK, PARALLEL, TASK, THREAD, UNAVAILABLE

ICVS = ["thread-num-var", "nthreads-var", "dyn-var", "levels-var", "team-size-var",
        "final-task-var", "implicit-task-var"]

# What the row is called, its scene, and which parked thread is asked about.
ROWS = [
    ("Primary thread at level 1", "reused", lambda task: task["thread_num"] == 0),
    ("Worker at level 1", "reused", lambda task: task["thread_num"] == 1),
    ("Worker in an undeferred task", "undeferred", lambda task: task["thread_num"] == 2),
    ("Worker in a deferred task", "tasks", lambda task: task["thread_num"] == 3),
    ("Worker at level 3", "nested", lambda task: task["level"] == 3 and task["thread_num"] == 1),
]


class ClientWithContexts(Client):
    """Knows which threads there are, as a debugger does.  The library need not check that then."""

    lwps = ()

    def _get_thread_context_for_thread_id(self, _context, kind, size, thread_id, _out):
        assert (kind, size) == (LWP, 8)
        return OK if c_uint64.from_address(thread_id).value in self.lwps else UNAVAILABLE


def ask(client, icvs, lwp):
    thread = client.thread(LWP, lwp)
    client.state(thread)
    owners = {THREAD: thread}
    for scope, innermost, outward in (
            (PARALLEL, "get_curr_parallel_handle", "get_enclosing_parallel_handle"),
            (TASK, "get_curr_task_handle", "get_generating_task_handle")):
        handle = owners[scope] = client.get(scope, innermost, thread)
        while handle:
            handle = client.get(scope, outward, handle)
    outputs = [byref((c_uint64 * 3)()) for _ in range(2)]
    client.call("get_task_function", owners[TASK], outputs[0], allow=[UNAVAILABLE])
    client.call("get_task_frame", owners[TASK], *outputs, allow=[UNAVAILABLE])
    for icv, scope in map(icvs.get, ICVS):
        assert client.number(owners[scope], icv)[1] is not None


def count(name, chosen, agent, kind):
    scene = SCENES[name]
    with Target(scene.build(), name, env=scene.environment(), agent=agent) as target:
        truth = Truth(target.output, target.program)
        parked = sorted(truth.parked, key=lambda task: task["lwp"])
        subject = next(filter(chosen, parked))
        with kind(LiveImage(truth, target.pid)) as client:
            client.lwps = target.threads()
            icvs = client.icvs()
            ask(client, icvs, next(task for task in parked if task is not subject)["lwp"])
            client.counts.clear()
            ask(client, icvs, subject["lwp"])
            counts = client.counts
            assert counts["symbol_addr_lookup"] == 0
            return counts["read_memory"] + counts["read_string"]


def main():
    table = Table("Thread", "Without the agent", "With it")
    for title, name, chosen in ROWS:
        table.row(title, *(f"{count(name, chosen, agent, ClientWithContexts)} "
                           f"({count(name, chosen, agent, Client)})" for agent in (False, True)))


if __name__ == "__main__":
    main()
