"""Every inspecting command on one still scene, reached in each way, with and without the agent."""

from types import SimpleNamespace

import pytest
from gdb_driver import (ACTORS, SELECTION, WATCHER, at, examine, frames, frames_outside, rows,
                        select, settling, values)

INSPECTIONS = ["info omp threads", "info omp regions", "info omp team", "info omp tasks",
               "info omp locks", "info omp env", "omp why", "omp bt", "omp print me",
               "omp print parity", "omp print counter", "omp print/x cell->weight + 255",
               "omp thread"]
COMMANDS = [
    ACTORS, select(1), ("to take", "frame function take"), ("before", SELECTION), *INSPECTIONS,
    ("after", SELECTION),
    "omp thread 3", ("at 3", SELECTION), ("3 team", "info omp team"),
    select(5), "info omp loop", "info omp icvs", "omp print i", ("5 bt", "omp bt"),
    ("parent 1", "omp parent"), ("parent 2", "omp parent"), ("parent 3", "omp parent"),
    select(4), ("4 bt", "omp bt"), ("4 counter", "omp print counter"), "omp print slots[0]",
    select(2), "set omp frame-filter on", ("filtered", "bt"), "set omp frame-filter off",
    ("unfiltered", "bt"),
]


def line(mark):
    return at("scene.c", mark)


@pytest.fixture(scope="module", params=[
    (mode, agent) for mode in ("run", "attach", "gcore", "gdbserver") for agent in (False, True)
] + [("core", False)], ids=lambda each: each[0] + ("-agent" if each[1] else ""))
def scene(request, start_for_module):
    mode, agent = request.param
    out = examine(start_for_module, settling("scene.c", "-O0"), *COMMANDS, mode=mode, agent=agent)
    regions = {row["Region"].split()[-1]: row for row in rows(out["info omp regions"])}
    return SimpleNamespace(out=out, mode=mode, agent=agent,
                           ids=[str(each) for each in out.value(ACTORS)],
                           outer=regions[line("outer")], pair=regions[line("pair")],
                           loop=regions[line("loop-region")])


def test_threads(scene):
    ids, table = scene.ids, {row["Id"]: row for row in rows(scene.out["info omp threads"])}
    held = f", held by thread {ids[0]}" if scene.agent else ""
    outer, pair, loop = scene.outer["Id"], scene.pair["Id"], scene.loop["Id"]
    assert {id: [row[key] for key in ("Num", "Level", "Region", "State", "Waits for")]
            for id, row in table.items()} == {
        ids[0]: ["0", "2", pair, "waiting", "the end of the region (1 of 2 arrived)"],
        ids[1]: ["1", "1", outer, "waiting", "lock cells[1].lock" + held],
        ids[2]: ["2", "1", outer, "waiting", f"critical(report), held by thread {ids[0]}"],
        ids[3]: ["0", "2", loop, "working", ""],
        ids[4]: ["1", "2", pair, "working", ""],
        ids[5]: ["1", "2", loop, "working", ""],
        ids[WATCHER]: ["-", "-", "-", "not OpenMP", ""],
    }
    assert [id for id, row in table.items() if row["*"]] == [ids[1]]
    assert table[ids[1]]["Where"] == f"take at {line('take')}"
    assert table[ids[2]]["Where"] == f"solve at {line('critical')}"


def test_regions(scene):
    def facts(row):
        return row["*"], row["Level"], row["Threads"], row["Primary"], row["Region"].split()[2]

    assert len(rows(scene.out["info omp regions"])) == 4
    assert facts(scene.outer) == (True, "1", "4", scene.ids[0], "solve")
    assert facts(scene.pair) == (False, "2", "2", scene.ids[0], "pair_with_task")
    assert facts(scene.loop) == (False, "2", "2", scene.ids[3], "pair_in_loop")
    assert (scene.outer["Notes"], scene.pair["Notes"]) == ("7 tasks queued", "1 at its end")


def test_team(scene):
    assert [(row["Id"], row["Num"], row["Inner region"])
            for row in rows(scene.out["info omp team"])] == [
        (scene.ids[0], "0", scene.pair["Id"]), (scene.ids[1], "1", ""), (scene.ids[2], "2", ""),
        (scene.ids[3], "3", scene.loop["Id"])]


def test_tasks(scene):
    parts = {part.split()[3]: rows(part) for part in scene.out["info omp tasks"].split("\n\n")}
    outer = {row["Task"]: row for row in parts[scene.outer["Id"]]}
    producer, consumer = (outer[f"task in make_tasks at {line(mark)}"]
                          for mark in ("producer", "consumer"))
    assert producer["State"] == "queued"
    assert (consumer["State"], consumer["Notes"]) == (
        "blocked", f"after task {producer['Id']} (slots[2])")
    assert outer[f"6 tasks in make_tasks at {line('filler')}"]["State"] == "queued"
    assert [(row["Task"], row["Thread"]) for row in outer.values() if row["*"]] == [
        ("implicit task 1", scene.ids[1])]
    assert [(row["State"], row["Thread"], row["Task"]) for row in parts[scene.pair["Id"]]] == [
        ("running", scene.ids[0], "implicit task 0"),
        ("suspended", scene.ids[4], "implicit task 1"),
        ("running", scene.ids[4], f"undeferred task in pair_with_task at {line('undeferred')}")]


def test_locks(scene):
    text = scene.out["info omp locks"]
    holder = scene.ids[0] if scene.agent else "unknown"
    assert {row["Lock"]: (row["Holder"], row["Waiters"], row.get("Taken in") or None)
            for row in rows(text)} == {
        "lock cells[1].lock":
            (holder, scene.ids[1], f"take at {line('take')}" if scene.agent else None),
        "critical(report)":
            (scene.ids[0], scene.ids[2], f"solve at {line('holder')}")}
    assert ("set omp agent on" in text) != scene.agent


def test_loop(scene):
    expected = {"schedule": "dynamic, chunk 2", "end": "100 (exclusive)", "step": "3",
                "next": "22 (26 iterations not handed out)"}
    lines = scene.out["info omp loop"].splitlines()[1:]
    assert dict(each.split(None, 1) for each in lines) == (
        {**expected, "first": "10"} if scene.agent else expected)


def test_icvs_and_env(scene):
    scopes = {}
    for words in map(str.split, scene.out["info omp icvs"].splitlines()):
        if words[-1].endswith(":"):
            scope = scopes[words[0]] = {}
        else:
            scope[words[0]] = " ".join(words[1:])
    assert scopes["Process:"]["wait-policy-var"] == "passive"
    assert (scopes["Thread"]["nthreads-var"], scopes["Thread"]["thread-num-var"]) == ("7", "1")
    assert (scopes["Region"]["levels-var"], scopes["Region"]["team-size-var"]) == ("2", "2")
    assert scopes["Current"]["max-active-levels-var"] == "2"
    assert "\n  OMP_WAIT_POLICY=PASSIVE\n" in scene.out["info omp env"]
    assert ("with the agent" in scene.out["info omp env"]) == scene.agent


def test_why_finds_no_hang_while_members_work(scene):
    verdict = "CRASH: the process took SIGQUIT" if scene.mode == "core" else "RUNNING"
    assert verdict in scene.out["omp why"]


def test_logical_stack_crosses_two_parent_threads(scene):
    assert frames_outside(scene.out["5 bt"], "park") == [
        ("pair_in_loop [parallel]", line("in-loop")), ("pair_in_loop", line("loop-region")),
        ("solve [parallel]", line("call-loop")), ("solve", line("outer")),
        ("main", line("call-solve"))]
    assert [each for each in scene.out["5 bt"].splitlines() if each.startswith("Region")] == [
        f"Region {scene.loop['Id']} was started by thread {scene.ids[3]}:",
        f"Region {scene.outer['Id']} was started by thread {scene.ids[0]}:"]


def test_logical_stack_hides_the_runtime_and_labels_tasks(scene):
    assert [name for name, _ in frames(scene.out["omp bt"])] == [
        "take", "solve [parallel]", "solve", "main"]
    assert "waiting for lock cells[1].lock" in scene.out["omp bt"].splitlines()[0]
    assert [name for name, _ in frames_outside(scene.out["4 bt"], "park")][:3] == [
        "pair_with_task [task]", "pair_with_task [parallel]", "pair_with_task"]


def test_frame_filter(scene):
    top, body = frames(scene.out["filtered"])
    assert top[0].startswith("[OpenMP: waiting for critical(report)")
    assert body == ("solve [parallel]", line("critical"))
    assert "solve._omp_fn.0" in scene.out["unfiltered"]


def test_print(scene):
    out = scene.out
    assert values(out["omp print me"]) == {"0": "0", "1": "1", "2": "2", "3": "3"}
    assert values(out["omp print parity"]) == {"0,2": "0", "1,3": "1"}
    assert values(out["omp print counter"]) == {"0": "500", "1": "101", "2": "102", "3": "103"}
    assert values(out["omp print/x cell->weight + 255"]) == {
        "1": "0x100", "0,2,3": "<not in scope>"}
    assert sorted(values(out["omp print i"]).values()) == ["10", "16"]
    # Number 0 has left the body, and has no frame of the program in this region.
    assert values(out["4 counter"]) == {"0": "500", "1": "501"}
    assert values(out["omp print slots[0]"]) == {"0,1": "0"}


def test_inspecting_keeps_the_selection(scene):
    assert scene.out.value("before") == scene.out.value("after")
    assert scene.out.value("before")[1] > 0


def test_thread_selects_a_frame_in_the_same_team(scene):
    assert scene.out["omp thread"].startswith(f"Thread {scene.ids[1]} is number 1 of 4 in region")
    assert str(scene.out.value("at 3")[0]) == scene.ids[3]
    assert frames(scene.out["omp thread 3"]) == [("pair_in_loop", line("loop-region"))]
    assert scene.out["3 team"].startswith(f"Team of region {scene.outer['Id']} ")


def test_parent_climbs(scene):
    assert f"thread {scene.ids[3]}," in scene.out["parent 1"]
    assert frames(scene.out["parent 1"]) == [("pair_in_loop", line("loop-region"))]
    assert f"thread {scene.ids[0]}," in scene.out["parent 2"]
    assert frames(scene.out["parent 2"]) == [("solve", line("outer"))]
    assert "serial code" in scene.out["parent 3"]
