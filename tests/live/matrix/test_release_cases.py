"""Programs that hang get their answers on a stripped libgomp of every GCC release."""

import pytest
from finding_cases import HANGING, named

from harness import compile_program, report
from live.matrix.platforms import I686_COMPILER, I686_FLAGS, MAJORS, stripped

SPINNING = {"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "active"}
# One for each of libgomp's ways to wait.
EACH_WAIT = named("skipped_barrier", "crossed_nest_locks", "barrier_in_critical",
                  "ordered_turn_at_barrier", "doacross_without_source", "lock_across_taskwait")


def on_each_release(cases):
    return pytest.mark.parametrize("major, case", [
        (major, case) for major in MAJORS for case in cases if major >= case.min_gcc], ids=str)


@on_each_release(HANGING + named("two_libgomp_copies", "healthy_slow_thread", "healthy_idle_pool"))
def test_live(start, major, case):
    process = case.await_answer(case.start(start, libgomp=stripped(major)))
    assert {runtime["gcc_major"] for runtime in process["runtimes"]} == {major}


@on_each_release([case for case in HANGING if case.source.startswith("cases/")])
def test_core(start, major, case):
    target = case.start(start, libgomp=stripped(major))
    case.await_answer(target)
    case.verify(report(target.gcore(), target.program))


@on_each_release(EACH_WAIT)
def test_spinning(start, major, case):
    case.await_answer(case.start(start, env=SPINNING, libgomp=stripped(major)))


@on_each_release(named("lock_order", "critical_reentered", "detach_unfulfilled"))
def test_under_the_agent(start, major, case):
    process = case.await_answer(case.start(start, libgomp=stripped(major), agent=True))
    assert process["runtimes"][0]["agent"]


@pytest.mark.parametrize("env", [{"OMP_NUM_THREADS": 4}, SPINNING], ids=["asleep", "spinning"])
@pytest.mark.parametrize("case", EACH_WAIT, ids=str)
def test_i686(start, case, env):
    program = compile_program(case.source, *I686_FLAGS, compiler=I686_COMPILER, traceable=False)
    case.await_answer(start(program, *case.args, env=env))


@pytest.mark.parametrize("major", MAJORS)
@pytest.mark.parametrize("kind, schedule", [("sections", "sections"), ("loop", "dynamic")])
def test_a_plain_work_share(start, major, kind, schedule):
    target = start(compile_program("runtime/sections_or_loop.c"), kind,
                   libgomp=stripped(major))
    target.wait_until_asleep()
    (thread,) = report(target.pid)["threads"]
    assert thread["loop"]["schedule"] == schedule
    assert not thread["loop"]["ordered"] and not thread["loop"]["doacross"]
