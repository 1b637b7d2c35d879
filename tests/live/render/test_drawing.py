"""The picture, and what the text makes of reports that no small program gives."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest

from harness import ompstack, run
from harness.text import squeezed
from scenes import STORED, draw, play, stored


def edges(dot):
    """(from, label, to) as Graphviz reads them, with a node known by its label's first line."""
    graph = json.loads(run("dot", "-Tjson0", input=dot).stdout)
    names = {node["_gvid"]: node["label"].split("\\l")[0] for node in graph["objects"]}
    return {(names[edge["tail"]], edge["label"].removesuffix("\\l"), names[edge["head"]])
            for edge in graph.get("edges", [])}


def shown(dot):
    """The lines that a reader of the picture sees."""
    result = run("dot", "-Tsvg", input=dot)
    assert result.stderr == ""
    svg = ElementTree.fromstring(result.stdout)
    return [squeezed(text.text) for text in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_the_picture_shows_a_cycle_of_locks():
    assert edges(draw(stored("lock_order"), options=["--dot"])) == {
        ("thread 1", "waits for", "cells[1].lock"), ("cells[1].lock", "held by", "thread 2"),
        ("thread 2", "waits for", "cells[0].lock"), ("cells[0].lock", "held by", "thread 1"),
        ("threads 0,3", "waits for", "thread 1"), ("threads 0,3", "waits for", "thread 2"),
    }


def test_the_picture_shows_dependences():
    detached = "1 detached task in main() at detach_unfulfilled.c:26"
    blocked = "1 blocked task in main() at detach_unfulfilled.c:28"
    assert edges(draw(stored("detach_unfulfilled"), options=["--dot"])) == {
        ("threads 1-3", "waits for", "thread 0"), ("thread 0", "waits for", detached),
        ("thread 0", "waits for", blocked), (blocked, "buffer", detached),
    }


def test_the_picture_of_many_tasks_stays_small(start):
    dot = ompstack("--dot", play(start, "tasks", 5000).pid).stdout
    assert {(start[:18], end[:14]) for start, _, end in edges(dot)} == {
        ("thread 1", "1 running task"), ("5000 blocked tasks", "1 running task"),
        ("5000 blocked tasks", "5000 blocked t")}


def test_the_picture_of_a_job_has_every_state():
    lines = shown(ompstack("merge", "--dot", STORED).stdout)
    assert len([line for line in lines if re.match("CRASH|DEADLOCK|RUNNING|IDLE", line)]) == 5


@pytest.mark.parametrize("name, seen", [
    ('a"];b->c["', 'a"];b->c["'),
    ("\\N\\l\\", "\\N\\l\\"),
    ("&lt;<b>", "&lt;<b>"),
    ("a\nb\x1b\x7f\x9b", r"a\x0ab\x1b\x7f\xc2\x9b"),
    ("\u202eé\uffff", r"\xe2\x80\xaeé\xef\xbf\xbf"),
])
def test_names_stay_text_wherever_they_stand(name, seen):
    process = stored("lock_order", program=name, host=name, summary=name, warnings=[name])
    for thread in process["threads"]:
        if thread["wait"]["name"]:
            thread["wait"].update(name=name, description=name)
        for frame in thread["frames"]:
            frame.update(function=name, file=name)
    process["regions"][1].update(function=name, file=name)
    others = stored("ranks")
    assert f"DEADLOCK: {seen}" in shown(draw(process, others, options=["--dot"]))
    text = draw(process, others)
    assert f"DEADLOCK: {seen}\n" in text and text.replace("\n", "").isprintable()


def with_frames(*functions):
    """A process whose main thread has these frames."""
    process = stored("ranks")
    process["threads"] = process["threads"][:1]
    process["threads"][0]["frames"] = [
        {"pc": hex(0x1000 + line), "function": function, "file": "a.cc", "line": line,
         "module": "/opt/app/a", "runtime": False} for line, function in enumerate(functions, 1)]
    return process


def test_a_long_cxx_name_loses_its_template_arguments():
    vector = "std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > >"
    process = with_frames(f"Grid<{vector}>::operator<<({vector} const&)", "main")
    assert "  Grid<>::operator<<(std::vector<> const&)  a.cc:1\n" in draw(process)
    assert f"Grid<{vector}>::operator<<" in draw(process, options=["--full"])
    process.update(summary=f"thread 1 is in f<{vector * 2}>",
                   notes=["It is in g<int>.", "1 < 2" * 19])
    text = squeezed(draw(process))
    assert "thread 1 is in f<> It is in g<int>. " + "1 < 2" * 19 in text


def test_mutual_recursion_is_named():
    text = draw(with_frames("leaf", *["odd", "even"] * 50, "main"))
    assert "... 97 more frames of recursion in even, odd\n      main" in text


def test_a_deep_stack_keeps_both_ends():
    text = draw(with_frames(*[f"f{depth}" for depth in range(100)]))
    assert re.findall(r"^ {6}(f\d+|\.\.\. \d+)", text, re.MULTILINE) == [
        *[f"f{depth}" for depth in range(16)], "... 78", *[f"f{depth}" for depth in range(94, 100)]]


@pytest.mark.parametrize("functions, call", [
    (["poll", "PMPI_Wait", "MPI_Allreduce", "main"], "MPI_Allreduce"),
    (["PMPI_Recv", "mpi_exchange_", "main"], "MPI_Recv"),
    (["compute", "mpi_setup", "main"], None),
])
def test_the_mpi_call_is_the_one_that_the_program_made(functions, call):
    (process,) = json.loads(draw(with_frames(*functions), options=["--json"]))["processes"]
    assert process["threads"][0]["mpi_call"] == call


@pytest.mark.parametrize("loop, phrase", [
    ({"first": 10, "next": 4, "end": -11, "step": -3}, "2 of 7 iterations handed out (28%)"),
    ({"next": 8, "end": 8}, "every iteration has been handed out"),
    ({"next": -2**63, "end": 2**63 - 1}, f"{2**64 - 1} iterations not handed out yet"),
    ({"schedule": "static", "first": 0, "end": 9, "ordered": True}, "static loop: 9 iterations"),
    ({"schedule": "sections", "first": 1, "next": 3, "end": 5}, "2 of 4 sections handed out"),
    ({"next": 5, "end": -5}, "dynamic loop main"),  # unsigned after all, so nothing is claimed
])
def test_loop_arithmetic(loop, phrase):
    process = with_frames("main")
    process["threads"][0]["loop"] = {"schedule": "dynamic", "step": 1, **loop}
    assert phrase in squeezed(draw(process))


def test_the_holder_of_a_lock_is_shown_however_many_others_there_are():
    process = stored("lock_order", findings=[])
    waiter = next(thread for thread in process["threads"] if thread["wait"]["holder"])
    process["threads"] = [
        {**waiter, "lwp": 1000 + number, "thread_num": number,
         "wait": {**waiter["wait"], "description": f"for lock a[{number}]", "holder": 1077}}
        for number in range(100)]
    text = squeezed(draw(process))
    assert "thread 77 waiting for lock a[77]" in text and "92 more threads: 92 in wait_lock" in text
