"""A profile's samples on each release of libgomp, and on old and new ones of Python."""

import pytest
from sampler_support import SCENES, assert_stacks, check_python_threads, play

from harness.commands import fetched
from live.matrix.platforms import MAJORS, stripped


@pytest.mark.parametrize("major", MAJORS)
@pytest.mark.parametrize("scene, policy", [("critical", "active"), ("taskwait", "passive"),
                                           ("nested", "passive")])
def test_libgomp(start, major, scene, policy):
    assert_stacks(play(start, scene, policy=policy, libgomp=stripped(major)), SCENES[scene])


@pytest.mark.parametrize("release", ["3.9", "3.12", "3.14"])
def test_python(start, release):
    check_python_threads(start, fetched("python", release, "bin/python3"))
