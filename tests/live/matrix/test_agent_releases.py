"""The agent on every release of libgomp, and on an old C library."""

import pytest

from harness import compile_program, environment, products, run, wait_for_report
from live.agent.agent_build import build_agent
from live.matrix.platforms import MAJORS, stripped
from live.matrix.test_loading import on_glibc

SETTINGS = {"OMP_NUM_THREADS": 3, "OMP_CANCELLATION": "true", "OMP_NESTED": "true",
            "OMP_WAIT_POLICY": "passive"}


@pytest.mark.parametrize("major", MAJORS)
def test_every_construct_is_unchanged(major):
    program = compile_program("agent/constructs.c", *(["-DOPENMP_45"] if major < 12 else []))
    env = {**SETTINGS, "LD_LIBRARY_PATH": environment(libgomp=stripped(major))["LD_LIBRARY_PATH"]}
    plain, under = run(program, env=env), run(program, env={**env, "LD_PRELOAD": products.AGENT})
    assert (under.stdout, under.stderr) == (plain.stdout, plain.stderr)
    assert "exec 13" in under.stdout


def test_built_for_glibc_2_17(start, tmp_path):
    # The old system's root has no kernel headers.
    agent = build_agent(tmp_path, *on_glibc("2.17"), "-idirafter/usr/include",
                        "-idirafter/usr/include/x86_64-linux-gnu")
    target = start(compile_program("cases/lock_order.c", *on_glibc("2.17")), libgomp=stripped(7),
                   agent=False, env={"LD_PRELOAD": agent})
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    assert "wait-cycle" in [finding["kind"] for finding in process["findings"]]
