"""Runs a function that claims a new file for each line of input, and stays in it until the next.
Each is freed before the next is made, so that they come to have the same addresses."""

import contextlib
import ctypes
import os
import sys
import types


def step(number):
    os.write(1, b"in %d\n" % number)
    while True:
        with contextlib.suppress(BlockingIOError):
            return os.read(0, 1)


ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_ulong(-1), 0, 0, 0)  # PR_SET_PTRACER, to any
ctypes.CDLL(sys.argv[1]).make_pool()
os.set_blocking(0, False)
print("READY", os.getpid(), flush=True)
for number in range(100, 1000):
    # The name is of a size that nothing else here has.
    file = f"/{'long' * 80}/made_{number}.py"
    types.FunctionType(step.__code__.replace(co_filename=file), globals())(number)
    del file
