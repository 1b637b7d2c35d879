"""Cores of programs that ran under an agent that has since been replaced."""

import re
import shutil

import pytest
import released
from released import line_of

from harness import ompstack, products, report, run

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


@CORES
def test_a_core_that_outlives_todays_agent(start, tmp_path, kind):
    installed = shutil.copy(products.AGENT, tmp_path / "gompd-agent.so")
    core = getattr(released.start_scene(start, installed), kind)()
    installed.unlink()
    shutil.copy(released.agent(), installed)
    check_the_agents_facts(report(core, status=1))


def test_todays_records_match_the_table_of_their_version():
    """If this fails, raise AGENT_VERSION and add a table: the old one is for the old cores."""
    sources = products.SOURCE / "src"
    version = re.search(r"AGENT_VERSION = (\d+)", (sources / "agent/records.h").read_text())[1]
    run("gcc", "-fsyntax-only", f"-I{sources}", "-x", "c", "-", input=f"""
        #include <stddef.h>
        #include "agent/records.h"

        #define AT(id, offset, size, offset32, size32)                \\
            enum {{ offset_##id = sizeof(void *) == 8 ? offset : offset32, \\
                   size_##id = sizeof(void *) == 8 ? size : size32 }};
        #include "libompd/query/agent-layout-{version}.def"

        #define TYPE(id, type) _Static_assert(sizeof(struct type) == size_##id, #id);
        #define FIELD(id, type, member, flags)                           \\
            _Static_assert(offsetof(struct type, member) == offset_##id  \\
                           && sizeof ((struct type *)0)->member == size_##id, #id);
        #include "libompd/query/agent-fields.def"
        """)
