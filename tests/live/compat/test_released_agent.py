"""Cores of programs that ran under the agent of release 1.0."""

import shutil

import pytest
import released
from released import line_of

from harness import ompstack, products, report

CORES = pytest.mark.parametrize("kind", ["kernel_core", "gcore"])


@pytest.fixture
def installed(tmp_path):
    return shutil.copy(released.agent(), tmp_path / "libgompd-agent.so")


def remove(installed):
    installed.unlink()


def upgrade(installed):
    installed.unlink()
    shutil.copy(products.AGENT, installed)


def check_the_agents_facts(process):
    assert process["verdict"] == ("crash" if process["signal"] else "deadlock")
    assert {finding["kind"] for finding in process["findings"]} == {"wait-cycle"}
    assert [runtime["agent"] for runtime in process["runtimes"]] == [True]
    one, other = process["threads"]
    assert (one["wait"]["holder"], other["wait"]["holder"]) == (other["lwp"], one["lwp"])
    for thread in (one, other):
        wait = thread["wait"]
        assert wait["name"] == f"locks[{1 - thread['thread_num']}]"
        assert (wait["site"]["function"], wait["site"]["line"]) == ("cross", line_of("waits"))
        assert wait["held_from"]["line"] == line_of("takes")
        assert (thread["loop"]["first"], thread["loop"]["next"]) == (10, 16)
    team = process["regions"][-1]
    assert (team["function"], team["line"]) == ("main", line_of("starts"))
    (queued,) = [task for task in process["tasks"] if task["state"] == "queued"]
    assert (queued["function"], queued["line"]) == ("spawn", line_of("creates"))
    # GCC gives the call the line of the directive, or that of the code before it.
    assert queued["created_at"]["function"] == "spawn"
    assert line_of("creates") - queued["created_at"]["line"] in (0, 1)


def check_whole(process):
    check_the_agents_facts(process)
    assert process["complete"] and not process["warnings"]
    for thread in process["threads"]:
        assert not thread["frames_cut"]
        assert "cross" in [frame["function"] for frame in thread["frames"]]


@CORES
def test_a_core_opens_whole(start, installed, kind):
    core = getattr(released.start_scene(start, installed), kind)()
    check_whole(report(core))
    assert "held by thread 1" in ompstack(core).stdout


@pytest.mark.parametrize("change", [upgrade, remove])
def test_a_process_that_outlives_its_agents_file(start, installed, change):
    target = released.start_scene(start, installed)
    change(installed)
    check_the_agents_facts(report(target.pid))


@CORES
@pytest.mark.parametrize("change", [upgrade, remove])
def test_a_core_that_outlives_its_agents_file(start, installed, kind, change):
    core = getattr(released.start_scene(start, installed), kind)()
    change(installed)
    process = report(core, status=1)
    check_the_agents_facts(process)
    # Only the file says how to unwind the agent's own frames.
    assert all(thread["frames_cut"] for thread in process["threads"])
    assert str(installed) in process["warnings"][0] and "--sysroot" in process["warnings"][0]
    check_whole(report("--sysroot", released.agent().parent, core))
