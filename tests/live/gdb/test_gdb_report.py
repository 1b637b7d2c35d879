"""The commands share ompstack's report: they agree with it, and it never ends the debugger."""

import os
import shutil

import pytest
from gdb_driver import (ACTORS, QUIET, SOURCES, at, debug, examine, frames, gdb, rows, select,
                        settling, values)
from harness import compile_program, products, wait_for_report


def awkward():
    return settling("awkward.c", "-O0", "-lm")


@pytest.mark.parametrize("mode", ["attach", "gcore", "core", "gdbserver"])
def test_a_robust_mutex_is_the_same_in_every_command(start, mode):
    out = examine(start, awkward(), ACTORS, select(1), "omp why", "info omp threads", "omp bt",
                  "info omp locks", mode=mode, args=["robust-mutex"])
    holder, waiter = map(str, out.value(ACTORS)[:2])
    [row] = [row for row in rows(out["info omp threads"]) if row["*"]]
    assert row["Waits for"] == f"pthread mutex table_mutex, held by thread {holder}"
    assert row["Where"] == f"robust_mutex at {at('awkward.c', 'mutex')}"
    assert "waiting for pthread mutex table_mutex" in out["omp bt"]
    assert [(row["Lock"], row["Holder"], row["Waiters"])
            for row in rows(out["info omp locks"])] == [
        ("pthread mutex table_mutex", holder, waiter)]
    assert "[wait-cycle]" in out["omp why"] and "RUNNING" not in out["omp why"]


def test_a_wait_within_a_header_is_shown_at_the_programs_line(start):
    out = examine(start, settling("guarded.cc", "-O2"), "info omp threads")
    assert [row["Where"] for row in rows(out["info omp threads"]) if row["State"] == "waiting"] == [
        f"main at {at('guarded.cc', 'take')}"]


@pytest.mark.parametrize("rebuilt", [False, True])
def test_an_edited_source_is_not_believed(start, tmp_path, rebuilt):
    source = shutil.copy(products.PROGRAMS / "cases/barrier_skipped.c", tmp_path)
    built = compile_program(source)
    program = shutil.copy(built, tmp_path)
    target = start(program, env=QUIET)
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    steps = []
    if rebuilt:
        edited = tmp_path / "edited.c"
        edited.write_text(open(source).read().replace("#pragma omp barrier", "#pragma omp for"))
        later = os.stat(program).st_mtime + 10
        steps = [f"shell cp {edited} {source}; rm {program}; cp {built} {program}; "
                 f"touch -d @{later} {source}; touch -d @{later + 1} {program}"]
    states = "python print(sorted({t.state for t in gompd.gdb.report().process.threads}))"
    out = gdb(*steps, states, arguments=["-p", target.pid])
    assert out.value(states) == ["wait_barrier" if rebuilt else "wait_barrier_explicit",
                                 "wait_barrier_implicit_parallel"]


def test_the_legend_pairs_threads_outside_teams(start):
    target = start(compile_program("gdb/own_lock.c"), env=QUIET)
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    why = gdb("omp why", arguments=["-p", target.pid])[0]
    assert f"In GDB, LWP {target.pid} is thread 1." in why
    assert '"set omp agent on"' in why and "Thread numbers here" not in why


def test_print_prefers_the_programs_names_to_a_librarys(start):
    out = examine(start, awkward(), ACTORS, select(1), "frame function rest", "omp print e",
                  "omp print y1 > 2", "omp print daylight + done", "omp print me",
                  "omp print (int)optind", args=["namesakes"])
    assert values(out["omp print e"]) == {"0": "40", "1": "41"}
    assert values(out["omp print y1 > 2"]) == {"0": "0", "1": "1"}
    assert values(out["omp print daylight + done"]) == {"0": "140", "1": "141"}
    assert values(out["omp print me"]) == {"0": "0", "1": "1"}
    assert values(out["omp print (int)optind"]) == {"0,1": "1"}


def test_parent_beyond_the_frames_that_a_report_keeps(start):
    out = examine(start, awkward(), ACTORS, select(1), "omp parent", args=["deep"])
    assert frames(out["omp parent"])[0][0] == "deep"


def test_parent_at_the_events_of_a_task_on_the_primary_thread():
    events = ["task-start", "critical-begin", "task-finish"]
    steps = [step for event in events for step in ("continue", (event, "omp parent"))]
    out = debug(awkward(), *(f"omp break {event}" for event in events), "start primary-task",
                *steps, agent=True)
    for event in events:
        assert "[Switching to thread 1, which started region 2]" in out[event]
        assert frames(out[event])[0][0] == "primary_task"


@pytest.mark.parametrize("level", ["-O1", "-O2", "-O3"])
def test_step_from_the_directive_of_optimized_fortran(level):
    program = compile_program("gdb/steps.f90", level)
    out = debug(program, f"tbreak {at('steps.f90', 'region')}", "run", "omp step")
    assert "number 0 of 2 in region 2 (steps at " in out["omp step"]
    assert frames(out["omp step"])[0][1] == at("steps.f90", "body")


def test_the_frame_filter_reads_once_for_all_threads(start):
    count = """python
looks, look = [], gompd.host.look
gompd.host.look = lambda *arguments: looks.append(1) or look(*arguments)"""
    out = examine(start, settling("crowd.c"), count, "set omp frame-filter on",
                  "thread apply all bt", ("once", "python print(len(looks))"),
                  "set var gate = 1", "bt", ("twice", "python print(len(looks))"), args=[8])
    assert out["thread apply all bt"].count("main [parallel]") == 8
    assert (out["once"], out["twice"]) == ("1", "2")


EXHAUST = """python
import ctypes, itertools
left, answers = ctypes.c_long.in_dll(ctypes.CDLL(None), "allocations_left"), set()
for first in itertools.count():
    left.value = int(1.3 ** first) + first
    try:
        answers.add("report" if gdb.execute("omp why", to_string=True) else "nothing")
    except gdb.error as error:
        answers.add(str(error))
    if left.value:
        break
left.value = 0
print(sorted(answers))"""


def test_running_out_of_memory_is_an_error_and_not_the_end_of_gdb(start):
    shim = compile_program(SOURCES / "failing_memory.c", "-shared", "-fPIC", openmp=False,
                           traceable=False)
    target = start(settling("scene.c", "-O0"), env=QUIET)
    out = gdb(EXHAUST, "omp why", arguments=["-p", target.pid], env={"LD_PRELOAD": shim})
    assert out.value(EXHAUST) == ["There is not enough memory to make the report.", "report"]
    assert "RUNNING" in out["omp why"]


def test_a_futex_wait_is_read_with_no_address_space(start):
    target = start(compile_program("gdb/own_lock.c"), env=QUIET)
    target.wait_until_asleep()
    out = gdb("python from gompd.gdb.process import selected_process;"
              f"wait = gompd.Library().futex_wait(selected_process().target, {target.pid});"
              "print((wait.address == int(gdb.parse_and_eval('&lock')), bool(wait.blocked)))",
              arguments=["-p", target.pid])
    assert out.value(0) == (True, True)
