"""The standard's breakpoints, the events and serializing, under a real debugger."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import compile_program, products, run

HERE = Path(__file__).parent


def debug(*commands, program, arguments=(), preload=products.AGENT, env=None, cwd=None):
    options = [word for command in (f"set exec-wrapper env LD_PRELOAD={preload}", *commands)
               for word in ("-ex", command)]
    return run("gdb", "-nx", "-batch", *options, "--args", program, *arguments, cwd=cwd,
               env={"OMP_MAX_ACTIVE_LEVELS": 2, "OMP_WAIT_POLICY": "passive", **(env or {})}).stdout


def trace(scene, request):
    output = debug(f"python import agent_trace; agent_trace.trace({request!r})",
                   program=compile_program("agent/events.c"), arguments=[scene],
                   env={"PYTHONPATH": f"{HERE}:{HERE.parents[1]}", "PYTHONDONTWRITEBYTECODE": 1})
    assert "exited normally" in output
    notes = [json.loads(line) for line in re.findall(r"^NOTE (.*)", output, re.MULTILINE)]
    assert [note for note in notes if "error" in note] == []
    return notes, output


def named(notes, name):
    return [note for note in notes if note["name"] == name]


def test_standard_breakpoints():
    notes, _ = trace("everything", "standard()")
    names = [note["name"] for note in notes]
    assert Counter(names) == {"thread_begin": 3, "parallel_begin": 1, "task_begin": 5,
                              "task_end": 5, "parallel_end": 1, "thread_end": 1}
    assert names[:4] == ["thread_begin"] * 3 + ["parallel_begin"]
    assert names[-2:] == ["parallel_end", "thread_end"]

    begin, end = named(notes, "parallel_begin") + named(notes, "parallel_end")
    assert {**begin, "name": "parallel_end"} == end
    assert (begin["level"], begin["size"], begin["kind"], begin["main"]) == (1, 3, "INITIAL", True)
    started = named(notes, "task_begin")
    assert Counter(note["kind"] for note in started) == {"IMPLICIT": 3, "DEFERRED": 1,
                                                         "UNDEFERRED": 1}
    assert {note["function"] for note in started if note["kind"] == "IMPLICIT"} == {
        begin["function"]}
    ids = {note["task"] for note in started}
    assert len(ids - {None}) == 5 and ids == {note["task"] for note in named(notes, "task_end")}


def test_nested_regions_and_threads_that_end():
    notes, _ = trace("nested", "standard()")
    regions = [note for note in notes if note["name"].startswith("parallel")]
    assert [(note["level"], note["size"], note["task_level"]) for note in regions] == [
        (1, 2, 0), (2, 3, 1), (2, 3, 1), (1, 2, 0)]
    begun, ended = ({note["lwp"] for note in named(notes, f"thread_{end}")}
                    for end in ("begin", "end"))
    assert len(begun) == 4 and ended == begun


def test_ids_are_not_reused_although_the_team_is():
    notes, _ = trace("sizes", "standard()")
    assert len({note["region"] for note in named(notes, "parallel_begin")} - {None}) == 2


def test_teams_and_target():
    notes, _ = trace("devices", "standard()")
    assert [note["name"] for note in notes if note["name"].startswith(("teams", "target"))] == [
        "teams_begin", "teams_end", "target_begin", "teams_begin", "teams_end", "target_end"]

    # Regions and tasks are numbered as they first appear; serial code's have no id, and are 0.
    regions, tasks = {None: 0}, {None: 0}
    assert [(note["name"], regions.setdefault(note["region"], len(regions)),
             tasks.setdefault(note["task"], len(tasks))) for note in notes[1:-1]] == [
        ("teams_begin", 1, 0),
        ("task_begin", 1, 1), ("task_end", 1, 1), ("task_begin", 1, 2), ("task_end", 1, 2),
        ("teams_end", 1, 0),
        ("target_begin", 2, 3), ("task_begin", 2, 3), ("teams_begin", 3, 3),
        ("task_begin", 3, 4), ("task_end", 3, 4), ("task_begin", 3, 5), ("task_end", 3, 5),
        ("teams_end", 3, 3), ("task_end", 2, 3), ("target_end", 2, 3)]


def test_events_for_all_threads():
    notes, _ = trace("everything", "for event in events: space.set_event(event)")
    assert all(note["event"] == note["name"] for note in notes)
    assert Counter(note["name"] for note in notes) == {
        "explicit_barrier_enter": 3, "explicit_barrier_all_entered": 1, "explicit_barrier_exit": 3,
        "implicit_barrier_enter": 6, "implicit_barrier_all_entered": 2, "implicit_barrier_exit": 4,
        "taskwait_enter": 1, "taskwait_exit": 1,
        "ordered_begin": 4, "ordered_enter": 4, "ordered_exit": 4,
        "critical_begin": 3, "critical_enter": 3, "critical_exit": 3,
        "atomic_begin": 3, "atomic_exit": 3, "single_begin": 1,
        "task_create": 2, "task_start": 2, "task_finish": 2, "thread_begin": 3}
    barrier = [note["name"].removeprefix("explicit_barrier_") for note in notes
               if note["name"].startswith("explicit")]
    assert barrier == ["enter"] * 3 + ["all_entered"] + ["exit"] * 3
    assert {note["state"] for note in named(notes, "critical_begin")} == {"wait_critical"}
    assert {note["state"] for note in named(notes, "critical_enter")} == {"work_parallel"}


def test_events_for_one_thread():
    notes, _ = trace("everything", "for event in events[:3]: space.set_event(event, lwp=main)")
    assert [note["name"] for note in notes] == [
        "explicit_barrier_enter", "explicit_barrier_all_entered", "explicit_barrier_exit"]
    assert notes[0]["main"] and notes[2]["main"]


def test_events_that_are_off_are_not_raised():
    request = "for event in events: space.set_event(event, lwp=main); space.set_event(event, False)"
    assert trace("everything", request)[0] == []


@pytest.mark.parametrize("request_, sizes", [
    ("space.serialize_next_region()", ["1", "3"]),
    ("space.serialize_next_region(lwp=main)", ["1", "3"]),
    ("space.serialize_next_region(); space.serialize_next_region(False)", ["3", "3"]),
])
def test_serializing(request_, sizes):
    assert re.findall(r"team of (\d)", trace("sizes", request_)[1]) == sizes


def locations(program, *arguments, **options):
    output = debug("set breakpoint pending on", "break ompd_dll_locations_valid", "run",
                   'printf "AT %s\\n", *(*(char ***)&ompd_dll_locations)', "kill", "echo",
                   program=program, arguments=arguments, **options)
    return [Path(path) for path in re.findall(r"^AT (/.*)", output, re.MULTILINE)]


def test_dll_locations_follow_the_agent(tmp_path):
    program = compile_program("agent/events.c")
    assert locations(program) == [products.LIBOMPD]
    for library in products.AGENT, products.LIBOMPD:
        shutil.copy(library, tmp_path)
    assert locations(program, preload="./libgompd-agent.so", cwd=tmp_path) == [
        tmp_path / "libompd.so"]


def test_dll_locations_wait_for_libgomp(loader, modules):
    assert locations(loader, f"local:{modules['plain']}", "sum") == [products.LIBOMPD]
    assert locations(loader, "probe") == []
