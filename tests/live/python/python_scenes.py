"""What the tests of Python share: its scenes, and the checks that every release must pass."""

import ast
import json
import re
import sys

from harness import compile_program, ompstack, products, report, wait_for_report
from harness.text import marked_line

PROGRAMS = products.PROGRAMS / "python"
SCENES = PROGRAMS / "scenes.py"
SYSTEM_PYTHON = sys.executable
ENV = {"OMP_WAIT_POLICY": "passive", "OMP_STACKSIZE": "256K", "MALLOC_ARENA_MAX": 1,
       "PYTHONDONTWRITEBYTECODE": 1, "PYTHON_GIL": 1}
# By the name of a thread of the scene `frames`.
WAITS = {
    **dict.fromkeys(["generator", "throw", "coroutine", "größe", "constructor", "recursion",
                     "generated", "Lock", "timed"], "threading.Lock"),
    **{name: f"threading.{name}"
       for name in ["RLock", "Condition", "Event", "Semaphore", "Barrier"]},
    "get": "queue.Queue", "put": "queue.Queue", "SimpleQueue": "queue.SimpleQueue",
    "Future": "Future", "join": "threading.Thread",
}


def extension():
    return compile_program("python/extension.c", "-shared", "-fPIC", name="extension.so")


def play(start, python, scene, **options):
    # A small stack limit makes the threads' stacks, and so the cores, small.
    return start("sh", "-c", 'ulimit -s 1024; exec "$@"', "sh", python, "-S", SCENES, extension(),
                 scene, **{"env": ENV, **options})


def line_of(mark, source=SCENES):
    return marked_line(source, mark)


def by_name(process):
    return {thread["python_name"]: thread for thread in process["threads"]}


def places(thread):
    return [(frame["function"], frame["line"]) for frame in thread["python_frames"]]


def waiting_for(process, kind):
    return [thread for thread in process["threads"]
            if thread["wait"] and thread["wait"]["kind"] == kind]


def is_in(thread, system_call):
    return re.fullmatch(rf"(__libc_|__GI_+(libc_)?)?{system_call}",
                        thread["frames"][0]["function"] or "")


def settle(target):
    """The report on the scene `frames`, once each thread is where it stays."""

    def has_settled(process):
        named = sum(bool(each["wait"] and each["wait"]["name"]) for each in process["threads"])
        return (named == len(WAITS) + 2 and is_in(by_name(process)["cython"], "pause")
                and waiting_for(process, "barrier") and not waiting_for(process, "gil"))

    return wait_for_report(target.pid, has_settled)


def ask_truth(target):
    target.send()
    stacks = json.loads(target.wait_for_output(r"^TRUTH (.*)\n")[1])
    return sorted((stack["name"] or "", stack["frames"]) for stack in stacks)


def check_frames(process, truth):
    """Every thread of the scene `frames`, against what `traceback` says."""
    assert process["warnings"] == []
    threads = by_name(process)
    assert truth == sorted(
        (thread["python_name"] or "",
         [[frame["function"], frame["file"], frame["line"]] for frame in thread["python_frames"]])
        for thread in process["threads"] if thread is not threads["truth"])

    assert threads["generated"]["frames_cut"]
    for thread in process["threads"]:
        runners = [frame["frame"] for frame in thread["python_frames"]]
        if thread is threads["generated"]:
            assert runners[0] is not None and set(runners[1:]) == {None}
            continue
        if thread is threads["throw"] and process["python"]["version"] in ("3.9", "3.10"):
            assert set(runners) == {None}  # nothing tells which frames have no call of their own
            continue
        evaluators = [index for index, frame in enumerate(thread["frames"])
                      if frame["function"] == "_PyEval_EvalFrameDefault" and not frame["inlined"]]
        assert runners == sorted(runners) and sorted(set(runners)) == evaluators

    assert {name: threads[name]["wait"]["name"] for name in WAITS} == WAITS
    assert {name: (threads[name]["wait"]["kind"], threads[name]["wait"]["holder"])
            for name in WAITS} == {**dict.fromkeys(WAITS, ("python-lock", None)),
                                   "RLock": ("python-rlock", threads["MainThread"]["lwp"]),
                                   "join": ("join", threads["generator"]["lwp"])}
    assert [name for name in WAITS if threads[name]["wait"]["timed"]] == ["timed"]


def check_gil_deadlock(process, workers):
    assert process["verdict"] == "deadlock"
    assert [finding["kind"] for finding in process["findings"]] == ["wait-cycle"]
    assert process["summary"] == ("thread 0 holds the GIL, and waits for threads that want it, "
                                  f"in gil_callback at scenes.py:{line_of('keeps the GIL')}")
    assert process["python"]["gil_holder"] == process["pid"]
    assert [thread["wait"]["holder"] for thread in waiting_for(process, "gil")] == (
        [process["pid"]] * workers)


def wait_for_gil_deadlock(target, workers):
    return wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock"
                           and len(waiting_for(process, "gil")) == workers)


def check_subinterpreter(target):
    outer = [("<lambda>", line_of("enters it"))]

    def has_settled(process):
        threads = by_name(process)
        assert "inside" not in dict(places(threads["MainThread"]))
        return is_in(threads["runner"], "read") and waiting_for(process, "python-lock")

    process = wait_for_report(target.pid, has_settled)
    found = places(by_name(process)["runner"])[:-3]
    # 3.9 has nothing that says which thread runs a sub-interpreter.
    inner = [] if process["python"]["version"] == "3.9" else [("inside", 3), ("<module>", 4)]
    assert found == inner + outer
    assert [name for name, _ in places(by_name(process)["MainThread"])] == [
        "block", "subinterpreter", "<module>"]


def check_forked(target):
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    (thread,) = process["threads"]
    line = line_of("hangs in the child")
    assert places(thread) == [("forked", line), ("<module>", line_of("runs the scene"))]
    assert process["findings"][0]["kind"] == "fork-after-parallel"
    assert process["summary"].endswith(f", in forked at scenes.py:{line}")


def check_finalizing(target):
    target.wait_until_asleep()
    main, *daemons = report(target.pid)["threads"]
    assert places(main) == [("__del__", line_of("while Python ends"))]
    assert not any(map(places, daemons))


class CallGraph:
    """The stacks that busy.py can have."""

    SOURCE = PROGRAMS / "busy.py"

    def __init__(self):
        text = self.SOURCE.read_text()
        self.lines = {node.name: range(node.lineno, node.end_lineno + 1)
                      for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)}
        self.callees = {number: re.findall(r"\w+", line.partition("  # calls ")[2])
                        for number, line in enumerate(text.splitlines(), 1)}

    def allows(self, stack):
        name, line = stack[0]
        return (stack[-1][0] == "<module>" and len(stack) > 1
                and (line is None or line in self.lines[name])
                and all(callee in self.callees.get(line, [])
                        for (callee, _), (_, line) in zip(stack, stack[1:])))


def look_at_busy_loop(start, python, looks, advance=None):
    """The stacks that were shown, of which each has been checked; an empty one where none was."""
    target = start("nice", python, "-S", CallGraph.SOURCE, extension(), env=ENV)
    graph = CallGraph()
    stacks = []
    for _ in range(looks):
        if advance:
            advance(target)
        (process,) = json.loads(ompstack("--json", target.pid).stdout)["processes"]
        stacks.append(places(process["threads"][0]))
        assert graph.allows(stacks[-1]) if stacks[-1] else process["warnings"], stacks[-1]
    return stacks
