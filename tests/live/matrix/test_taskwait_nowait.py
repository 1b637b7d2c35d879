"""`taskwait depend nowait`, which libgomp runs as a task without a body from GCC 13 on."""

import pytest

from harness import compile_program, environment, ompstack, products, run, wait_for_report
from live.gdb.gdb_driver import gdb
from live.matrix.platforms import MAJORS, stripped, unstripped

SOURCE = products.PROGRAMS / "runtime/taskwait_nowait.c"
RELEASES = [major for major in MAJORS if major >= 13]


def program():
    return compile_program(SOURCE, stripped(13) / "libgomp.so.1")


@pytest.mark.parametrize("agent", [False, True], ids=["plain", "agent"])
@pytest.mark.parametrize("major, build",
                         [*((major, stripped) for major in RELEASES), (13, unstripped)])
def test_it_is_named(start, major, build, agent):
    target = start(program(), libgomp=build(major), agent=agent)
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    assert [task["state"] for task in process["tasks"]
            if task["function"] == "GOMP_taskwait_depend_nowait"] == ["blocked"]
    text = " ".join(ompstack(target.pid).stdout.split())
    assert "1 blocked task for taskwait depend nowait" in text
    assert "at 0x" not in text
    assert "nowait, created" not in text


def test_gdb_names_it_too(start):
    target = start(program(), libgomp=unstripped(13), agent=True)
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    assert "task for taskwait depend nowait" in gdb(
        "info omp tasks", arguments=["-p", target.pid])[0]


@pytest.mark.parametrize("tasks", ["on", "off"])
@pytest.mark.parametrize("major", RELEASES)
def test_it_still_orders_tasks_under_the_agent(major, tasks):
    env = environment({"GOMPD_AGENT_TASKS": tasks}, libgomp=stripped(major), agent=True)
    assert run(program(), "fulfill", env=env).stdout == "2\n"


@pytest.mark.parametrize("agent", [False, True], ids=["plain", "agent"])
@pytest.mark.parametrize("major", RELEASES)
def test_it_completes_with_no_thread_to_run_it(major, agent):
    grouped = compile_program(SOURCE.with_name("taskwait_nowait_group.c"),
                              stripped(13) / "libgomp.so.1")
    assert run(grouped, env=environment(libgomp=stripped(major), agent=agent)).stdout == "2\n"
