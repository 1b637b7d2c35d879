"""C++ names of any length are readable, and keep a report small."""

import pytest

from harness import compile_program, ompstack, wait_for_report


def deadlock(start, scene, *flags):
    target = start(compile_program("findings/long_names.cc", *flags), scene)
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    (region,) = [region for region in process["regions"] if region["level"] == 1]
    return target, region["function"]


def test_a_name_that_is_longer_than_the_librarys_buffer_is_whole(start):
    target, function = deadlock(start, "wide", "-DWIDTH=35")
    assert function.startswith("void mesh::assemble_system<mesh::Element<1000000000l>, ")
    assert function.endswith("mesh::Element<1000000034l>)")
    assert "mesh::assemble_system<>" in ompstack(target.pid).stdout


@pytest.mark.parametrize("scene, flags", [("wide", ["-DWIDTH=200"]),
                                          ("doubling", ["-DDEPTH=14"]),
                                          ("doubling", ["-DDEPTH=22", "-g0"])])
def test_one_that_is_too_long_to_demangle_keeps_its_start(start, scene, flags):
    target, function = deadlock(start, scene, *flags)
    assert function == "mesh::assemble_system<...>"
    assert len(ompstack("--json", target.pid).stdout) < 200_000
