"""A suite for pytest, of which one test hangs.  $EXTENSION is the library to call."""

import ctypes
import os

import pytest

extension = ctypes.CDLL(os.environ["EXTENSION"])


def train():
    extension.skip_barrier()  # hangs


def test_that_passes():
    assert extension.omp_get_max_threads() > 0


@pytest.mark.parametrize("size", [1])
def test_that_hangs(size):
    train()  # the test's line
