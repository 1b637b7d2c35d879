"""A hung program, and its cores."""

import pytest

from harness import compile_program


@pytest.fixture(scope="module")
def levels():
    return compile_program("ompstack/levels.c")


@pytest.fixture(scope="module")
def hang(start_for_module):
    """Starts a program, with stacks small enough for quick cores, and waits until it sleeps."""

    def start_and_wait(*command, env=None, **options):
        settings = {"OMP_STACKSIZE": "128K", "OMP_WAIT_POLICY": "passive", "MALLOC_ARENA_MAX": 1}
        target = start_for_module(*command, env=settings | (env or {}), **options)
        target.wait_until_asleep()
        return target

    return start_and_wait


@pytest.fixture(scope="module")
def hung(hang, levels):
    return hang(levels)


@pytest.fixture(scope="module")
def kernel_core(hang, levels):
    return hang(levels).kernel_core()
