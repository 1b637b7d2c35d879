"""The ICVs of leagues and devices, which each release of libgomp keeps in its own way."""

import pytest

from harness import compile_program
from live.agent.agent_client import gompd, open_space
from live.matrix.platforms import MAJORS, stripped


@pytest.mark.parametrize("major", MAJORS)
def test_leagues_and_devices(start, major):
    program = compile_program("agent/devices.c", *(["-DTEAMS"] if major >= 9 else []))
    target = start(program, libgomp=stripped(major), agent=False)
    space = open_space(target.pid)
    with pytest.raises(gompd.Unavailable):
        space.icv("num-devices-var")

    target.send()
    devices, host, *league = map(int, target.wait_for_output(r"^AT (.*)\n")[1].split())
    task = space.thread(target.pid).task()
    assert [task.icv("team-num-var"), task.icv("league-size-var")] == league
    assert league == ([2, 3] if major >= 9 else [0, 1])
    assert space.icv("num-devices-var") == devices
    if major >= 11:
        assert space.icv("device-num-var") == host
    else:
        with pytest.raises(gompd.Unavailable):
            space.icv("device-num-var")
