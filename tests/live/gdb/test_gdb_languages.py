"""Fortran and C++ programs, and optimized code."""

import pytest
from gdb_driver import (ACTORS, at, debug, examine, frames, frames_outside, rows, select, settling,
                        values)


def waits(out):
    ids, table = out.value(ACTORS), {row["Id"]: row for row in rows(out["info omp threads"])}
    return [table[str(id)]["Waits for"].partition(", held")[0] for id in ids[:-1] if id]


@pytest.mark.parametrize("mode, agent", [("run", True), ("attach", False), ("gcore", False),
                                         ("gdbserver", True)])
def test_fortran(start, mode, agent):
    # The first command opens the runtime, and does so from a Fortran frame.
    out = examine(start, settling("scene.f90", "-O0"), ACTORS, select(1),
                  "python gdb.newest_frame().select()\n"
                  "while 'fortran' not in gdb.execute('show language', to_string=True):\n"
                  "    gdb.selected_frame().older().select()",
                  "info omp threads", "show language", "info omp regions", "omp bt",
                  "omp print me", "omp print ROW(1) + Counter", "omp print counter", "omp why",
                  "omp parent", mode=mode, agent=agent)
    assert "fortran" in out["show language"]
    assert waits(out) == ["", "lock grid::locks(2,1)", "lock border",
                          "the end of the region (1 of 4 arrived)"]
    region = at("scene.f90", "region")
    assert rows(out["info omp regions"])[1]["Region"] == f"parallel in grid::relax at {region}"
    assert frames(out["omp bt"])[:3] == [("grid::relax [parallel]", at("scene.f90", "take")),
                                         ("grid::relax", region),
                                         ("heat", at("scene.f90", "call-relax"))]
    assert values(out["omp print me"]) == {"0": "0", "1": "1", "2": "2", "3": "<not in scope>"}
    assert values(out["omp print ROW(1) + Counter"])["2"] == "103"
    assert values(out["omp print counter"]) == {"0": "100", "1": "101", "2": "102", "3": "103"}
    assert "RUNNING" in out["omp why"]
    assert frames(out["omp parent"]) == [("grid::relax", region)]


@pytest.mark.parametrize("mode, level", [("attach", "-O0"), ("gcore", "-O2")])
def test_cxx(start, mode, level):
    out = examine(start, settling("scene.cc", level), ACTORS, "info omp threads", select(1),
                  "omp bt", "omp print me", "omp print width", mode=mode)
    assert waits(out) == ["", "lock mesh.rows[1].lock", "a barrier (1 of 3 arrived)"]
    assert frames(out["omp bt"]) == [("sim::Mesh<3>::relax [parallel]", at("scene.cc", "take")),
                                     ("sim::Mesh<3>::relax", at("scene.cc", "region")),
                                     ("main", at("scene.cc", "call-relax"))]
    assert values(out["omp print me"]) == {"0": "0", "1": "1", "2": "2"}
    assert values(out["omp print width"]) == {"0-2": "12"}


@pytest.mark.parametrize("flags", [("-O2",), ("-O2", "-static")], ids=" ".join)
def test_optimized(start, flags):
    out = examine(start, settling("scene.c", *flags), ACTORS, "info omp threads", select(5),
                  "omp bt")
    assert waits(out) == ["the end of the region (1 of 2 arrived)", "lock cells[1].lock",
                          "critical(report)", "", "", ""]
    assert [name for name, _ in frames_outside(out["omp bt"], "park")] == [
        "pair_in_loop [parallel]", "pair_in_loop", "solve [parallel]", "solve", "main"]


def test_without_debug_information(start):
    out = examine(start, settling("scene.c", "-O1", "-g0"), ACTORS, "info omp threads",
                  "info omp regions", select(1), "omp bt")
    assert waits(out)[1:3] == ["lock cells+12", "critical(report)"]
    assert rows(out["info omp regions"])[1]["Region"] == "parallel in solve"
    assert frames(out["omp bt"]) == [(name, None) for name in
                                     ("take", "solve [parallel]", "solve", "main")]


def test_print_calls_a_function_in_each_member_and_assigns(start):
    out = examine(start, settling("scene.c", "-O0"), ACTORS, select(1),
                  "omp print (int)omp_get_level()", "output $_thread", "show scheduler-locking",
                  "omp print counter = me * 2", "omp print counter")
    assert values(out["omp print (int)omp_get_level()"]) == {"0,3": "2", "1,2": "1"}
    assert out.value("output $_thread") == out.value(ACTORS)[1]
    assert '"replay"' in out["show scheduler-locking"]
    assert values(out["omp print counter"]) == {"0": "0", "1": "2", "2": "4", "3": "6"}


def test_other_threads_stay_stopped_while_print_calls_an_operator():
    out = debug(settling("guarded.cc", "-O0"), "start tick",
                f"tbreak {at('guarded.cc', 'tick')} if $_thread == 3", "continue",
                f"tbreak {at('guarded.cc', 'tick')} thread 1", "continue",
                "omp print others[20000000]")
    assert values(out["omp print others[20000000]"]) == {"0,1": "0"}
