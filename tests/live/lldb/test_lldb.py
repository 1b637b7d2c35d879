"""The commands in real LLDB, live and on cores."""

import os
import shutil
from types import SimpleNamespace

import pytest
from harness import compile_program, ompstack, products, report, run, wait_for_report
from harness.compiler import with_another_build_id
from live.gdb.gdb_driver import QUIET, SOURCES, at, frames, frames_outside, rows, settling
from lldb_driver import lldb, reach, select

COMMANDS = ["omp why", "omp bt", "omp threads", "omp regions", "omp team", "omp tasks", "omp locks",
            "omp loop", "omp icvs"]
# LLDB learns of a process's end on another thread.
AWAIT_END = ("script import time; _ = [time.sleep(0.01) for _ in "
             "iter(lambda: lldb.debugger.GetSelectedTarget().process.is_alive, False)]")


def line(mark):
    return at("scene.c", mark)


@pytest.fixture(scope="module", params=[("attach", False), ("attach", True), ("gcore", True),
                                        ("core", False)],
                ids=lambda each: each[0] + ("-agent" if each[1] else ""))
def scene(request, start_for_module):
    mode, agent = request.param
    target = start_for_module(settling("scene.c", "-O0"), env=QUIET, agent=agent)
    target.wait_until_asleep()
    [in_loop] = [thread["lwp"] for thread in report(target.pid)["threads"]
                 if thread["loop"] and thread["thread_num"] == 1]
    out = lldb(select(in_loop), *COMMANDS, "omp team 2", ("again", "omp threads"),
               arguments=reach(target, mode))
    # Thread 1 is the main thread, which holds both locks.
    return SimpleNamespace(out=out, mode=mode, agent=agent,
                           held=", held by thread 1" if agent else "")


def test_threads(scene):
    table = rows(scene.out["omp threads"])
    assert sorted((row["Level"], row["Num"], row["State"], row["Waits for"]) for row in table) == [
        ("-", "-", "not OpenMP", ""),
        ("1", "1", "waiting", "lock cells[1].lock" + scene.held),
        ("1", "2", "waiting", "critical(report), held by thread 1"),
        ("2", "0", "waiting", "the end of the region (1 of 2 arrived)"),
        ("2", "0", "working", ""), ("2", "1", "working", ""), ("2", "1", "working", "")]
    assert {row["Where"] for row in table if row["Level"] == "1"} == {
        f"take at {line('take')}", f"solve at {line('critical')}"}
    assert [row["Num"] for row in table if row["*"]] == ["1"]
    assert scene.out["again"] == scene.out["omp threads"]


def test_regions_and_teams(scene):
    assert sorted((row["Level"], row["Threads"], row["Region"], row["*"])
                  for row in rows(scene.out["omp regions"])) == [
        ("0", "1", "serial code", False),
        ("1", "4", f"parallel in solve at {line('outer')}", False),
        ("2", "2", f"parallel in pair_in_loop at {line('loop-region')}", True),
        ("2", "2", f"parallel in pair_with_task at {line('pair')}", False)]
    assert [row["Num"] for row in rows(scene.out["omp team"])] == ["0", "1"]
    assert [row["Num"] for row in rows(scene.out["omp team 2"])] == ["0", "1", "2", "3"]


def test_tasks(scene):
    table = {row["Task"]: row for row in rows(scene.out["omp tasks"].split("\n\n")[1])}
    producer, consumer = (table[f"task in make_tasks at {line(mark)}"]
                          for mark in ("producer", "consumer"))
    assert (producer["State"], consumer["State"], consumer["Notes"]) == (
        "queued", "blocked", f"after task {producer['Id']} (slots[2])")
    assert f"6 tasks in make_tasks at {line('filler')}" in table


def test_locks(scene):
    assert {row["Lock"]: (row["Holder"], row.get("Taken in") or None)
            for row in rows(scene.out["omp locks"])} == {
        "lock cells[1].lock":
            ("1", f"take at {line('take')}") if scene.agent else ("unknown", None),
        "critical(report)": ("1", f"solve at {line('holder')}")}
    assert ("env LD_PRELOAD=/" in scene.out["omp locks"]) != scene.agent


def test_loop_and_icvs(scene):
    assert "22 (26 iterations not handed out)" in scene.out["omp loop"]
    icvs = dict(each.split(None, 1) for each in scene.out["omp icvs"].splitlines()
                if len(each.split()) > 1)
    assert [icvs[f"{name}-var"] for name in ("wait-policy", "nthreads", "levels")] == [
        "passive", "7", "2"]


def test_logical_stack(scene):
    assert frames_outside(scene.out["omp bt"], "park") == [
        ("pair_in_loop [parallel]", line("in-loop")), ("pair_in_loop", line("loop-region")),
        ("solve [parallel]", line("call-loop")), ("solve", line("outer")),
        ("main", line("call-solve"))]
    assert "solve (steps=100)" in scene.out["omp bt"]


def test_why(scene):
    assert ("CRASH: the process took SIGQUIT" if scene.mode == "core"
            else "RUNNING") in scene.out["omp why"]


def verdict(text):
    """From the verdict to the end of the first finding, however it is wrapped."""
    return " ".join(text.split("\n\n")[1].split())


@pytest.mark.parametrize("case, agent, mode, finding", [
    ("lock_order.c", True, "attach", "wait-cycle"),
    ("lock_order.c", False, "core", "wait-cycle"),
    ("barrier_skipped.c", False, "gcore", "barrier-mismatch"),
    ("detach_unfulfilled.c", False, "attach", "task-never-completes"),
    ("fork_after_parallel.c", False, "attach", "fork-after-parallel"),
])
def test_why_gives_ompstacks_verdict(start, case, agent, mode, finding):
    # For an optimized task LLDB has only the line after the directive.
    level = "-O0" if case.startswith("detach") else "-O2"
    target = start(compile_program(f"cases/{case}", level), env=QUIET, agent=agent)
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    target.wait_until_asleep()
    arguments = reach(target, mode)
    expected = ompstack(arguments[1]).stdout
    why = lldb("omp why", arguments=arguments)["omp why"]
    assert f"[{finding}]" in why
    assert verdict(why) == verdict(expected)


def test_fortran(start):
    target = start(settling("scene.f90", "-O0"), env=QUIET)
    out = lldb("omp threads", "omp regions", arguments=reach(target, "attach"))
    assert "the end of the region (1 of 4 arrived)" in out["omp threads"]
    assert rows(out["omp regions"])[1]["Region"] == (
        f"parallel in grid::relax at {at('scene.f90', 'region')}")


@pytest.mark.parametrize("mode", ["attach", "gcore"])
def test_optimized_cxx(start, mode):
    target = start(settling("scene.cc", "-O2"), env=QUIET)
    target.wait_until_asleep()
    [waiter] = [thread["lwp"] for thread in report(target.pid)["threads"]
                if thread["state"] == "wait_lock"]
    out = lldb(select(waiter), "omp bt", arguments=reach(target, mode))
    assert "waiting for lock mesh.rows[1].lock" in out["omp bt"]
    assert frames(out["omp bt"]) == [("sim::Mesh<3>::relax [parallel]", at("scene.cc", "take")),
                                     ("sim::Mesh<3>::relax", at("scene.cc", "region")),
                                     ("main", at("scene.cc", "call-relax"))]


def test_a_wait_within_inlined_calls(start):
    target = start(settling("guarded.cc", "-O2"), env=QUIET)
    target.wait_until_asleep()
    out = lldb("omp threads", "omp bt", arguments=reach(target, "attach"))
    assert [row["Where"] for row in rows(out["omp threads"]) if row["State"] == "waiting"] == [
        f"main at {at('guarded.cc', 'take')}"]
    assert "None" not in out["omp bt"]


@pytest.mark.parametrize("mode", ["attach", "core"])
def test_a_mutex(start, mode):
    target = start(settling("awkward.c", "-O0", "-lm"), "robust-mutex", env=QUIET)
    target.wait_until_asleep()
    out = lldb("omp threads", "omp why", arguments=reach(target, mode))
    assert "pthread mutex table_mutex, held by thread 1" in out["omp threads"]
    assert "[wait-cycle]" in out["omp why"]


def test_a_crash_live_and_in_a_core(start):
    program = compile_program("cases/worker_stack_overflow.f90")
    core = start(program, ready=False, dumps_core=True).kernel_core()
    for out in (lldb("settings set target.disable-aslr false", "run", "omp why",
                     arguments=[program]), lldb("omp why", arguments=["--core", core, program])):
        assert "CRASH" in out["omp why"] and "[stack-overflow]" in out["omp why"]


def test_running_with_the_agent():
    out = lldb("settings set target.disable-aslr false", f"env LD_PRELOAD={products.AGENT}",
               "b settled", "run 3", "omp locks", "kill", AWAIT_END, ("ended", "omp locks"),
               arguments=[settling("crowd.c")])
    assert [(row["Lock"], row["Holder"]) for row in rows(out["omp locks"])] == [("lock lock", "1")]
    assert "There is no process" in out["ended"]


def test_odd_bytes_in_paths_and_names(start, tmp_path):
    home = tmp_path / os.fsdecode(b"caf\xe9")
    home.mkdir()
    source = shutil.copy(SOURCES / "awkward.c", home / os.fsdecode(b"caf\xe9.c"))
    program = shutil.copy(compile_program(source, "-O0", f"-I{SOURCES}", SOURCES / "settle.c",
                                          "-lm", name="odd"), home)
    target = start(program, "odd-names", env=QUIET)
    out = lldb(*COMMANDS, arguments=reach(target, "attach"), env={"LC_ALL": "C"})
    where = at("awkward.c", "odd-lock").replace("awkward", r"caf\xe9")
    assert rows(out["omp threads"])[0]["Where"] == f"odd_names at {where}"
    assert frames(out["omp bt"])[0] == ("odd_names [parallel]", where)
    assert "waits for lock größe in" in out["omp why"]


def test_what_is_wrong_gets_a_sentence(start):
    assert all("There is no process" in text for text in lldb(*COMMANDS).values())
    expected = {
        "omp nonsense": 'There is no command "omp nonsense"',
        "omp threads 1": '"omp threads" takes no argument',
        "omp team 99": 'There is no region 99: see "omp regions"',
        "omp tasks x": '"x" is not the id of a region',
        "omp icvs nonsense": 'There is no ICV "nonsense"',
        "omp": "omp tasks [-full] [ID]",
        "help omp": "omp tasks [-full] [ID]",
    }
    out = lldb(f"command script import {products.BUILD}/gompd_lldb.py", *expected,
               arguments=reach(start(settling("crowd.c"), 2, env=QUIET), "attach"))
    assert {command: out[command] for command, text in expected.items()
            if text not in out[command]} == {}
    plain = compile_program("gdb/lifecycle.c", "-O0", "-ldl", openmp=False)
    out = lldb("settings set target.disable-aslr false", "b reach", "run", *COMMANDS, "kill",
               arguments=[plain])
    assert all("No OpenMP runtime is loaded" in out[command] for command in COMMANDS)


def test_a_core_whose_libgomp_differs(start, tmp_path):
    original = run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()
    libgomp = shutil.copy(original, tmp_path / "libgomp.so.1")
    arguments = reach(start(settling("crowd.c"), 2, env=QUIET, libgomp=tmp_path), "core")
    libgomp.write_bytes(with_another_build_id(libgomp))
    assert "is not the one that the process loaded" in lldb("omp threads",
                                                            arguments=arguments)["omp threads"]


def test_the_installed_file(start, tmp_path):
    run("make", "-C", products.BUILD, "install", f"DESTDIR={tmp_path}", "prefix=/opt/gompd",
        "exec_prefix=/opt/gompd", env={"MAKEFLAGS": None})
    out = lldb("omp threads", script=tmp_path / "opt/gompd/share/gompd/gompd_lldb.py",
               arguments=reach(start(settling("crowd.c"), 3, env=QUIET), "attach"))
    assert len(rows(out["omp threads"])) == 4


def test_locks_on_the_heap(start):
    target = start(compile_program("ompstack/heap_locks.cc", "-O0"), env=QUIET)
    target.wait_until_asleep()
    locks = lldb("omp locks", arguments=["-p", target.pid])["omp locks"]
    names = [each.split()[2] for each in target.output.splitlines() if each.startswith("LOCK")]
    assert [name for name in names if name != "-" and f"{name} " not in locks] == []
