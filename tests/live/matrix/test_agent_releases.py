"""The agent changes nothing on any release of libgomp, nor on an old C library."""

import pytest

from harness import compile_program, environment, products, run
from live.agent.agent_build import build_agent
from live.matrix.platforms import MAJORS, stripped
from live.matrix.test_loading import on_glibc

SETTINGS = {"OMP_NUM_THREADS": 3, "OMP_CANCELLATION": "true", "OMP_NESTED": "true",
            "OMP_WAIT_POLICY": "passive"}


def check(program, major, agent):
    env = {**SETTINGS, "LD_LIBRARY_PATH": environment(libgomp=stripped(major))["LD_LIBRARY_PATH"]}
    plain, under = run(program, env=env), run(program, env={**env, "LD_PRELOAD": agent})
    assert (under.stdout, under.stderr) == (plain.stdout, plain.stderr)
    assert "exec 13" in under.stdout


@pytest.mark.parametrize("major", MAJORS)
def test_every_construct(major):
    flags = ["-DOPENMP_45"] if major < 12 else []
    check(compile_program("agent/constructs.c", *flags), major, products.AGENT)


def test_built_for_glibc_2_17(tmp_path):
    # The old system's root has no kernel headers.
    flags = [*on_glibc("2.17"), "-idirafter/usr/include", "-idirafter/usr/include/x86_64-linux-gnu"]
    program = compile_program("agent/constructs.c", "-DOPENMP_45", *flags)
    check(program, 7, build_agent(tmp_path, *flags))
