"""Stacks that pass through a signal handler, where the way back has no unwind table."""

import pytest

from harness import compile_program, report
from live.matrix.platforms import EMULATED


@pytest.mark.parametrize("name", ["aarch64", "s390x"])
def test_signal_frames(start, name):
    arch = EMULATED[name]
    program = compile_program("ompstack/handlers.c", "-O0", compiler=arch.compiler, traceable=False)
    _, core = arch.run_to_core(start, program, env={"OMP_STACKSIZE": "256K"})
    process = report("--sysroot", arch.sysroot, core, program)
    workers = [thread for thread in process["threads"] if thread["thread_num"]]
    assert [[frame["function"] for frame in thread["frames"] if frame["module"] == str(program)]
            for thread in workers] == [["rest", "handler", "interrupted", "main._omp_fn.0"]] * 2
    assert not any(thread["frames_cut"] for thread in workers)
