"""libompd and ompstack say of a program what the runtime told the program itself."""

import pytest

from harness import report
from live.oracle import SCENES, CoreImage, LiveImage, Truth, check_library, check_report


def play(start, name, *flags):
    scene = SCENES[name]
    target = start(scene.build(*flags), name, env=scene.environment())
    target.wait_until_asleep()
    return target, Truth(target.output, target.program)


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
@pytest.mark.parametrize("name", SCENES)
def test_library_agrees_with_the_program(start, name, optimization):
    target, truth = play(start, name, optimization)
    check_library(truth, LiveImage(truth, target.pid))


@pytest.mark.parametrize("name", SCENES)
def test_report_agrees_with_the_program(start, name):
    target, truth = play(start, name, "-O2")
    check_report(truth, report(target.pid))


@pytest.mark.parametrize("name, writer", [
    ("nested", "gcore"), ("nested", "kernel_core"), ("pthreads", "kernel_core"),
    ("idle", "kernel_core"), ("changed-environment", "kernel_core"), ("fortran", "gcore"),
])
def test_core_agrees_with_the_program(start, name, writer):
    target, truth = play(start, name, "-O2")
    core = getattr(target, writer)()
    check_library(truth, CoreImage(truth, core))
    check_report(truth, report(core, target.program))


@pytest.mark.parametrize("key", ["thread_num", "active_level", "max_threads", "chunk", "final"])
def test_the_oracle_notices_a_difference(start, key):
    target, truth = play(start, "tasks", "-O2")
    truth.parked[0][key] += 1
    with pytest.raises(AssertionError):
        check_library(truth, LiveImage(truth, target.pid))
