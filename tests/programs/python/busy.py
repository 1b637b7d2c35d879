"""Calls without end, in every way that links a frame.  Usage: busy.py EXTENSION

The comment on a line lists all that it calls.  No function has a line in common with another.
"""

import ctypes
import os
import sys


def leaf(value):
    return value


def other_leaf(value, a=1, b=2, c=3):
    return value + a + b + c


def nested(value):
    return leaf(value)  # calls leaf


def from_c(value):
    return max(value, 0, key=other_leaf)  # calls other_leaf


def generate():
    yield leaf(1)  # calls leaf
    yield 2


def delegate():
    yield from generate()  # calls generate


def fail():
    raise KeyError


def with_cell(value):
    def inner():
        return value

    return inner()  # calls inner


class Thing:
    def __init__(self):
        self.value = nested(1)  # calls nested

    def __getitem__(self, index):
        return other_leaf(index)  # calls other_leaf

    def __neg__(self):
        return leaf(0)  # calls leaf


def loop():
    os.write(1, b"READY %d\n" % os.getpid())
    while True:
        leaf(1)  # calls leaf
        sum(map(nested, (1, 2)))  # calls nested
        other_leaf(1)  # calls other_leaf
        from_c(1)  # calls from_c
        sum(map(from_c, (1,)))  # calls from_c
        sum(delegate())  # calls delegate
        for _ in generate():  # calls generate
            with_cell(1)  # calls with_cell
        -Thing()  # calls __init__ __neg__
        Thing()[0]  # calls __init__ __getitem__
        try:
            fail()  # calls fail
        except KeyError:
            pass


ctypes.CDLL(sys.argv[1])
ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_size_t
print("STATE", ctypes.pythonapi.PyThreadState_Get(), flush=True)
loop()  # calls loop
