"""The commands that run the program: step, break and serialize."""

import re

import pytest
from gdb_driver import at, debug, frames, gdb, rows
from harness import compile_program, products


def line(mark):
    return at("constructs.c", mark)


def constructs(level="-O0"):
    return compile_program("gdb/constructs.c", level)


@pytest.mark.parametrize("level, agent", [("-O0", False), ("-O2", False), ("-O0", True),
                                          ("-O2", True)])
def test_step_into_each_construct(level, agent):
    # GCC gives the call into libgomp the directive's line or the one before, so it may take two.
    step = ("python gdb.execute('omp step'); "
            "'_omp_fn' in gdb.selected_frame().name() or gdb.execute('omp step')")
    commands = ["tbreak team_size", "run", ("sized", step), "info omp team",
                "tbreak make_task if number == 5", "continue", ("task", step), "output number"]
    for mark, function in (("combined", "combined"), ("teams", "league"), ("target", "offload")):
        commands += [f"tbreak *{function}", "continue", (mark, step)]
    out = debug(constructs(level), *commands, "maint info breakpoints", agent=agent)
    assert f"Thread 1 is number 0 of 3 in region 2 (team_size at {line('sized')})" in out["sized"]
    assert [row["Num"] for row in rows(out["info omp team"])] == ["0", "1", "2"]
    for mark in ("sized", "task", "combined", "teams", "target"):
        function, place = frames(out[mark])[-1]
        assert "._omp_fn." in function
        # Optimized, a loop's body starts at its `for`.
        assert place in (line(f"{mark}-body"), mark == "combined" and line("combined-for"))
    assert out["output number"] == "5"
    assert "GOMP_" not in out["maint info breakpoints"]
    assert "_omp_fn" not in out["maint info breakpoints"]


def test_step_into_fortran():
    out = debug(compile_program("gdb/steps.f90", "-O0"), f"tbreak {at('steps.f90', 'region')}",
                "run", "omp step", "omp bt")
    assert "number 0 of 2 in region 2 (steps at " in out["omp step"]
    assert frames(out["omp bt"])[0] == ("steps [parallel]", at("steps.f90", "body"))


def test_step_through_gdbserver():
    program = constructs()
    out = gdb("set sysroot /", f"target remote | gdbserver - {program}", f"tbreak {line('sized')}",
              "continue", "omp step", "kill", arguments=[program])
    assert frames(out["omp step"]) == [("team_size._omp_fn.0", line("sized-body"))]


@pytest.mark.parametrize("command", ["break", "tbreak"])
def test_step_without_a_construct_or_past_a_breakpoint(command):
    out = debug(constructs(), f"tbreak {line('plain')}", "run", ("plain", "omp step"),
                f"{command} team_size", ("diverted", "omp step"))
    assert out["plain"].startswith("No region or task started on that line.")
    assert "int first" in out["plain"]
    assert out["diverted"].startswith("Breakpoint 2 was hit first.")
    assert frames(out["diverted"])[0][0] == "team_size"


EVENT_LINES = {
    "explicit-barrier-enter": "barrier", "explicit-barrier-all-entered": "barrier",
    "explicit-barrier-exit": "barrier", "critical-begin": "critical", "critical-enter": "critical",
    "task-create": "task", "taskwait-enter": "taskwait", "taskwait-exit": "taskwait",
}


def test_every_event_stops():
    """One run for all: each breakpoint goes at its first hit."""
    names = debug(constructs(), "complete omp break ")[1].replace("omp break ", "").split()
    assert len(names) == 28
    names.remove("thread-end")  # a pool's threads outlive main
    out = debug(constructs(), *(f"omp break {name}" for name in names),
                f"enable delete 1-{len(names)}", "break finished", "run",
                *["continue"] * len(names), agent=True)
    stops = dict(re.findall(r"^OpenMP event ([a-z-]+)(.*(?:\n#.*)?)", out.text, re.MULTILINE))
    assert sorted(stops) == sorted(names)
    assert "finished ()" in out[-1]
    assert {name: frames(stops[name])[0][1] for name in EVENT_LINES} == {
        name: line(mark) for name, mark in EVENT_LINES.items()}
    assert f"of the task in make_task at {line('task')}" in stops["task-start"]
    assert f"number 0 of 3 in region 2 (team_size at {line('sized')})" in stops["parallel-begin"]


def test_event_for_one_thread():
    out = debug(constructs(), f"tbreak {line('team')}", "run",
                "omp break critical-enter thread 2", "omp break critical-exit thread 1",
                "disable 3", "break finished", ("first", "continue"), ("second", "continue"),
                agent=True)
    assert "OpenMP event critical-enter.  Thread 2 is number 1 of 2" in out["first"]
    assert "finished ()" in out["second"]


def test_events_follow_their_breakpoints_and_a_restart():
    # A plain breakpoint on the event's function shows whether the agent still raises it.
    out = debug(constructs(), "omp break task-create", ("first", "run"), ("again", "run"),
                "delete 1", "break gompd_bp_task_create", "break finished", "continue", agent=True)
    assert "OpenMP event task-create" in out["first"]
    assert "OpenMP event task-create" in out["again"]
    assert "finished ()" in out["continue"]


def test_an_event_that_is_asked_for_before_the_agent_is_loaded():
    out = debug(constructs(), "starti", "omp break task-create", "break finished", "continue",
                "show omp agent", agent=True)
    assert "OpenMP event task-create" in out["continue"]
    assert "It is loaded in this process" in out["show omp agent"]


def test_step_from_an_event():
    out = debug(constructs(), "omp break parallel-begin", "run", ("region", "omp step"), "delete",
                "omp break task-start", "continue", "delete", ("task", "omp step"), agent=True)
    assert frames(out["region"])[0][1] == line("sized-body")
    assert frames(out["task"])[0][1] == line("task-body")


def test_step_from_the_creation_of_a_task():
    out = debug(constructs(), "omp break task-create", "run", "delete", "omp step", agent=True)
    assert frames(out["omp step"])[0][1] == line("task-body")


def test_the_frame_filter_keeps_nothing_across_a_resume():
    out = debug(constructs(), "set omp frame-filter on", f"tbreak {line('plain')}", "run", "bt",
                f"tbreak {line('sized-body')} thread 1", "continue", ("inside", "bt"))
    assert [name for name, _ in frames(out["inside"])] == ["team_size [parallel]", "team_size",
                                                           "main"]


@pytest.mark.parametrize("mark, function", [("teams", "league"), ("target", "offload")])
def test_a_teams_or_target_body_is_not_called_parallel(mark, function):
    out = debug(constructs(), f"tbreak {line(f'{mark}-body')}", "run", "omp bt", agent=True)
    assert frames(out["omp bt"])[0][0] == f"{function} [construct]"


def test_sections():
    out = debug(constructs(), f"break {line('section')}", "run", "info omp loop", agent=True)
    assert out["info omp loop"].startswith("Sections of thread")
    assert re.search(r"sections +3\n", out["info omp loop"])


@pytest.mark.parametrize("commands, sizes", [
    (["omp serialize"], "1 3"), (["omp serialize thread 1"], "1 3"),
    (["omp serialize", "omp serialize off"], "3 3"),
    (["omp serialize thread 1", "omp serialize off"], "3 3"),
    (["next", "next", "omp serialize thread 2"], "3 3"), (["next", "next", "omp serialize"], "3 1"),
])
def test_serialize(commands, sizes):
    out = debug(constructs(), "break main", "break synchronize", "run", *commands, "continue",
                agent=True)
    assert f"sizes {sizes}\n" in out["continue"]


def test_serialize_before_the_run():
    out = debug(constructs(), "break synchronize", "omp serialize", ("first", "run"),
                ("second", "run"), agent=True)
    assert "sizes 1 3\n" in out["first"]
    assert "sizes 3 3\n" in out["second"]


def test_break_and_serialize_through_gdbserver():
    program = constructs()
    out = gdb("set sysroot /",
              f"target remote | gdbserver --wrapper env LD_PRELOAD={products.AGENT} -- - {program}",
              "tbreak main", "continue", "omp serialize", "omp break taskwait-enter",
              ("event", "continue"), "kill", arguments=[program])
    assert "sizes 1 3\n" in out.text
    assert frames(out["event"]) == [("synchronize", line("taskwait"))]


def test_agent_setting_keeps_the_users_environment():
    out = gdb("set environment LD_PRELOAD=libm.so.6", "set omp agent on", "set omp agent on",
              ("on", "show environment LD_PRELOAD"), "show omp agent", "set omp agent off",
              ("off", "show environment LD_PRELOAD"), "show environment ASAN_OPTIONS",
              env={"ASAN_OPTIONS": None})
    assert out["on"] == f"LD_PRELOAD = libm.so.6:{products.AGENT}"
    assert out["show omp agent"] == "The agent will be preloaded at the next run."
    assert out["off"] == "LD_PRELOAD = libm.so.6"
    assert "not defined" in out["show environment ASAN_OPTIONS"]
