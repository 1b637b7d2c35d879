"""Holders and arguments from the machine code, on aarch64 and in the slower kinds of build."""

import pytest
from holder_support import (ARGUMENTS, EXCEPTIONS, PASSIVE, SECTIONS, check_arguments, check_parked,
                            compare_steps)

from harness import compile_program, report
from live.matrix.platforms import EMULATED

AARCH64 = EMULATED["aarch64"]


@pytest.mark.parametrize("flags", [
    "-O0", "-O2", "-Os -s -fno-plt -mbranch-protection=standard", "-O3 -no-pie -fno-pie -static"])
def test_aarch64(start, flags):
    program = AARCH64.build(SECTIONS, *flags.split())
    output, core = AARCH64.run_to_core(start, program, "park", env=PASSIVE)
    check_parked(report("--sysroot", AARCH64.sysroot, core, program, status=(0, 1)), output,
                 has_lines="-s" not in flags.split())


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_arguments_on_aarch64(start, flags):
    program = AARCH64.build(ARGUMENTS, flags)
    _, core = AARCH64.run_to_core(start, program)
    check_arguments(core, program, AARCH64.sysroot)


@pytest.mark.parametrize("source, flags", [
    (SECTIONS, "-static"), (SECTIONS, "-flto -static-pie"), (EXCEPTIONS, "-O3 -fno-plt")])
def test_other_builds(start, source, flags):
    target = start(compile_program(source, *flags.split()), "park", env=PASSIVE)
    target.wait_until_asleep()
    check_parked(report(target.pid), target.output)


def test_every_instruction_against_the_agent():
    counts = compare_steps(compile_program(SECTIONS, "-O2"))
    assert counts["claims"] > 100 and not counts["wrong"], counts
