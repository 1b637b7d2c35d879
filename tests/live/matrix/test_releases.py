"""The oracle on a stripped libgomp of every GCC release."""

import pytest

from harness import report
from live.matrix.platforms import MAJORS, stripped, unstripped
from live.oracle import SCENES, SETTINGS, CoreImage, LiveImage, Truth, check_library, check_report


def play(start, name, libgomp, settings=None):
    scene = SCENES[name]
    target = start(scene.build("-O2"), name, env=scene.environment(settings), libgomp=libgomp)
    target.wait_until_asleep()
    return target, Truth(target.output, target.program)


@pytest.mark.parametrize("major, name", [
    (major, name) for major in MAJORS for name, scene in SCENES.items() if major >= scene.since])
def test_live(start, major, name):
    target, truth = play(start, name, stripped(major))
    check_library(truth, LiveImage(truth, target.pid))
    process = report(target.pid)
    check_report(truth, process)
    assert process["runtimes"][0]["gcc_major"] == major


@pytest.mark.parametrize("name", ["nested", "tasks"])
@pytest.mark.parametrize("major", MAJORS)
def test_core(start, major, name):
    target, truth = play(start, name, stripped(major))
    core = target.kernel_core()
    check_library(truth, CoreImage(truth, core))
    check_report(truth, report(core))


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("major", MAJORS)
def test_settings(start, major, name):
    target, truth = play(start, "inherited", stripped(major), SETTINGS[name])
    check_library(truth, LiveImage(truth, target.pid))


@pytest.mark.parametrize("major", MAJORS)
def test_with_symbols_and_types(start, major):
    target, truth = play(start, "nested", unstripped(major), SETTINGS["scalars"])
    check_library(truth, LiveImage(truth, target.pid))
    check_report(truth, report(target.pid))
