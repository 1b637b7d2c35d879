"""Sections and a dynamic loop from 1, which libgomp's memory does not tell apart."""

import pytest

from harness import compile_program, report


def schedule_of(start, kind, *flags, agent=False, core=False):
    target = start(compile_program("runtime/sections_or_loop.c", *flags), kind, agent=agent)
    target.wait_until_asleep()
    (thread,) = report(target.kernel_core() if core else target.pid)["threads"]
    return thread["loop"] and thread["loop"]["schedule"]


@pytest.mark.parametrize("flags", [["-O0"], ["-O3"], ["-fno-plt"], ["-static"]], ids="".join)
@pytest.mark.parametrize("kind, schedule", [("sections", "sections"), ("loop", "dynamic")])
def test_the_running_function_tells_them_apart(start, flags, kind, schedule):
    assert schedule_of(start, kind, *flags) == schedule


def test_in_a_core(start):
    assert schedule_of(start, "sections", "-O3", core=True) == "sections"


@pytest.mark.parametrize("kind, flag, schedule", [("sections", "-DNO_LOOP", "sections"),
                                                  ("loop", "-DNO_SECTIONS", "dynamic")])
def test_without_symbols_the_imports_tell(start, kind, flag, schedule):
    assert schedule_of(start, kind, "-s", flag) == schedule


@pytest.mark.parametrize("kind, flag", [("both", "-Wl,-z,now"), ("sections", "-s"), ("loop", "-s")])
def test_code_that_has_both_is_shown_as_neither(start, kind, flag):
    assert schedule_of(start, kind, flag) is None


def test_the_agent_knows_even_then(start):
    assert schedule_of(start, "both", "-Wl,-z,now", agent=True) == "sections"
