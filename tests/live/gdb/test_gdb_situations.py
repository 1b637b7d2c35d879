"""What is wrong or unusual gets a sentence.  The driver fails any test that sees a traceback."""

import pytest
from gdb_driver import ACTORS, SELECTION, debug, examine, gdb, rows, select, settling
from harness import compile_program

INSPECTIONS = ["omp why", "info omp threads", "info omp regions", "info omp team", "info omp tasks",
               "info omp loop", "info omp locks", "info omp icvs", "info omp env", "omp bt",
               "omp thread 0", "omp parent", "omp print 1"]
COMMANDS = [*INSPECTIONS, "omp step", "omp break task-start", "omp serialize"]
NO_PROCESS = 'There is no process: use "run", "attach" or "core-file" first.'
NO_OPENMP = "The program has not loaded libgomp: it does not use OpenMP, or not yet."


def lifecycle():
    return (compile_program("gdb/lifecycle.c", "-O0", "-ldl", openmp=False),
            compile_program("gdb/lifecycle.c", "-O0", "-DREGION", "-shared", "-fPIC",
                            name="region.so", traceable=False))


def states(text):
    return [row["State"] for row in rows(text)]


def test_no_process():
    out = gdb(*COMMANDS, "set omp frame-filter on", "bt")
    assert {out[command] for command in (*INSPECTIONS, "omp step")} == {NO_PROCESS}
    for command in ("omp break task-start", "omp serialize"):
        assert 'needs the agent: "set omp agent on" and run' in out[command]
    assert out["bt"] == "No stack."


def test_no_openmp_and_then_an_exit():
    out = debug(lifecycle()[0], "break reach", "run", *COMMANDS, "set omp frame-filter on", "bt",
                "continue", ("ended", "info omp threads"))
    assert {out[command] for command in (*INSPECTIONS, "omp step")} == {NO_OPENMP}
    assert "reach (stage=1)" in out["bt"]
    assert out["ended"] == NO_PROCESS


@pytest.mark.parametrize("agent", [False, True])
def test_looking_too_early_spoils_nothing(agent):
    program, library = lifecycle()
    out = debug(program, f"starti {library}", ("first", "info omp threads"),
                "catch load libgomp.so", "continue", ("mapped", "info omp threads"),
                "break reach if stage > 1",
                "continue", ("loaded", "info omp threads"), "omp why", "info omp team", "continue",
                ("idle", "info omp threads"), "thread 2", "omp print 1", "info omp icvs",
                agent=agent)
    assert out["first"] == NO_OPENMP
    assert "still being loaded" in out["mapped"] or states(out["mapped"]) == ["serial"]
    assert states(out["loaded"]) == ["serial"]
    assert "IDLE" in out["omp why"]
    assert "serial code" in out["info omp team"]
    assert states(out["idle"]) == ["serial", "idle"]
    assert out["omp print 1"] == "Thread 2 is an idle worker, in no team."
    assert "cancel-var" in out["info omp icvs"] and "no ICVs of its own" in out["info omp icvs"]


def test_an_event_in_a_library_that_is_loaded_late():
    program, library = lifecycle()
    out = debug(program, "omp serialize", "omp break implicit-barrier-enter",
                ("run", f"run {library}"), agent=True)
    assert "OpenMP event implicit-barrier-enter.  Thread 1 is number 0 of 1" in out["run"]


def test_a_restart_is_read_afresh_and_old_handles_are_stale():
    program, library = lifecycle()
    out = debug(program, "set disable-randomization off", "set breakpoint pending on",
                "break in_region", f"run {library}", ("two", "info omp team"),
                "python old = gompd.gdb.selected_thread()", f"run {library} x",
                ("three", "info omp team"),
                ("old", "python\ntry: old.info()\nexcept gompd.StaleHandle as e: print(e)"))
    assert (len(rows(out["two"])), len(rows(out["three"]))) == (2, 3)
    assert "restarted" in out["old"]


@pytest.mark.parametrize("detach", ["on", "off"])
def test_following_a_fork(detach):
    program, library = lifecycle()
    out = debug(program, "set follow-fork-mode child", f"set detach-on-fork {detach}",
                "break reach if stage > 2", f"run {library}", ("parent", "info omp threads"),
                "continue", "break in_region", ("region", "continue"), "info omp team",
                "omp thread 1", "inferior 1", ("parent again", "info omp threads"),
                "kill inferiors 2")
    assert states(out["parent"]) == ["serial", "idle"]
    assert [(row["Id"], row["State"]) for row in rows(out["info omp team"])] == [
        ("2.1", "working"), ("-", "lost in a fork")]
    assert "has no thread" in out["omp thread 1"]
    if detach == "off":
        assert [row["Id"] for row in rows(out["parent again"])] == ["1.1", "1.2"]
    else:
        assert out["parent again"] == NO_PROCESS


def test_several_inferiors(start):
    crowd = settling("crowd.c")
    two, three = (start(crowd, size, env={"OMP_WAIT_POLICY": "passive"}) for size in (2, 3))
    out = gdb(f"attach {two.pid}", "python first = gompd.gdb.runtime()", "add-inferior",
              "inferior 2", ("empty", "info omp threads"), f"attach {three.pid}",
              ("three", "info omp team"), ("script", "python print(len(first.threads()))"),
              "output $_inferior", "omp thread 2", "inferior 1", ("two", "info omp team"))
    assert out["empty"] == NO_PROCESS
    assert [row["Id"][:2] for row in rows(out["three"])] == ["2."] * 3
    assert (out["script"], out["output $_inferior"]) == ("2", "2")
    assert "[Switching to thread 2." in out["omp thread 2"]
    assert [row["Id"][:2] for row in rows(out["two"])] == ["1."] * 2


def test_running_threads():
    out = debug(settling("crowd.c"), "set non-stop on", "break settled", "run 2", *INSPECTIONS)
    assert {out[command] for command in INSPECTIONS} == {
        'The program is running: stop all its threads with "interrupt -a".'}


# Sends GDB a real SIGINT from within the library's call, once another thread is selected.
INTERRUPT = """python
import os, signal, time
target = gompd.gdb.target.InferiorTarget
def interrupting(self, lwp, original=target.registers):
    registers = original(self, lwp)
    if gdb.selected_thread().num != actors[1]:
        target.registers = original
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(gompd.guard.INTERRUPT_SECONDS)
    return registers
target.registers = interrupting"""


@pytest.mark.parametrize("command", ["info omp threads", "omp why"])
def test_ctrl_c(start, command):
    out = examine(start, settling("scene.c", "-O0"), ACTORS, select(1), "up", ("before", SELECTION),
                  INTERRUPT, ("interrupted", command), ("after", SELECTION), "info omp threads")
    assert out["interrupted"] == "Interrupted."
    assert out["before"] == out["after"]
    assert len(rows(out["info omp threads"])) == 7


def test_bad_arguments_and_a_core(start):
    expected = {
        "info omp threads 1": "takes no argument.  Usage: info omp threads",
        "info omp team 99": "There is no region 99",
        "info omp team x": '"x" is not a number.  Usage: info omp team [ID]',
        "info omp tasks -all": "Usage: info omp tasks [-full] [ID]",
        "info omp icvs nonsense": 'There is no ICV "nonsense"',
        "info omp loop": "is not known to be in a loop",
        "omp thread 4": "There is no number 4 in region 2",
        "omp thread -1": "There is no number -1",
        "omp thread $unset": "is not a number",
        "omp print": "Usage: omp print[/FMT] EXPR",
        "omp print nonsense": 'No symbol "nonsense" in current context.',
        "omp print me +": "syntax error",
        "omp print *(int *)0": "<error: Cannot access memory at address 0x0>",
        "omp bt nonsense": 'No symbol "nonsense"',
        "omp break": "Usage: omp break EVENT [thread ID]",
        "omp break nonsense": 'There is no event "nonsense"',
        "omp break flush": "GCC compiles flush inline",
        "omp break task-start thread 99": "There is no thread 99",
        "omp break task-start": "A core file cannot run.",
        "omp serialize now": "Usage: omp serialize [thread ID | off]",
        "omp step": "A core file cannot run.",
        "omp nonsense": 'Undefined omp command: "nonsense".',
    }
    out = examine(start, settling("scene.c", "-O0"), ACTORS, select(1), *expected, select(-1),
                  "omp parent", "omp bt", mode="gcore")
    assert {command: out[command] for command, text in expected.items()
            if text not in out[command]} == {}
    assert "is not an OpenMP thread" in out["omp parent"]
    assert "watch (" in out["omp bt"]


def test_a_process_without_the_agent_says_how_to_get_it(start):
    out = examine(start, settling("crowd.c"), "omp break task-start", "omp serialize",
                  "set omp agent on", args=[2])
    for command in ("omp break task-start", "omp serialize"):
        assert '"set omp agent on" and run again, or start the program with LD_PRELOAD=/' in out[
            command]
    assert "next" in out["set omp agent on"]


def test_a_disabled_agent(start):
    out = examine(start, settling("crowd.c"), "omp break task-start", "omp serialize",
                  "info breakpoints", args=[2], agent=True, env={"OMP_DEBUG": "disabled"})
    assert "OMP_DEBUG=disabled" in out["omp break task-start"]
    assert "OMP_DEBUG=disabled" in out["omp serialize"]
    assert out["info breakpoints"].startswith("No breakpoints")


def test_damaged_data(start):
    out = examine(start, settling("scene.c", "-O0"), ACTORS, select(1),
                  "python gdb.selected_inferior().write_memory("
                  "gompd.gdb.selected_thread().region().id, b'\\xff' * 512)",
                  *INSPECTIONS, "set omp frame-filter on", "bt")
    assert len(rows(out["info omp threads"])) == 7
    assert "damaged" in out["info omp threads"]
    assert "take (" in out["bt"]


def test_many_tasks_are_cut_short_unless_all_are_asked_for(start):
    out = examine(start, settling("crowd.c"), "info omp tasks", "info omp tasks -full 2",
                  args=[2, 2500])
    assert "2000 tasks in make_tasks" in out["info omp tasks"]
    assert "-full shows all" in out["info omp tasks"]
    assert out["info omp tasks -full 2"].count(" (gate)") == 2500


def test_help_and_completion(start):
    names = [command.rstrip(" 01") for command in INSPECTIONS] + [
        "omp step", "omp break", "omp serialize"]
    completions = {
        "omp ": ["break", "bt", "parent", "print", "serialize", "step", "thread", "why"],
        "omp thread ": ["0", "1", "2", "3"],
        "omp break task-s": ["task-start"],
        "omp break task-start ": ["thread"],
        "omp serialize thread ": list("1234567"),
        "omp print pari": ["parity"],
        "info omp team ": list("1234"),
        "info omp tasks -": ["-full"],
        "info omp icvs max-active-l": ["max-active-levels-var"],
        "set omp frame-filter o": ["off", "on"],
    }
    out = examine(start, settling("scene.c", "-O0"), ACTORS, select(2), "up",
                  *(f"help {name}" for name in names), "help set omp agent",
                  *(f"complete {text}" for text in completions))
    assert [name for name in names if f"\nUsage: {name}" not in out[f"help {name}"]] == []
    assert "LD_PRELOAD" in out["help set omp agent"]
    for text, words in completions.items():
        found = [each.split()[-1] for each in out[f"complete {text}"].splitlines()]
        assert found == words or text.startswith("omp print") and words[0] in found, text
    for event in gdb("complete omp break ")[0].replace("omp break ", "").split():
        assert event in out["help omp break"]
