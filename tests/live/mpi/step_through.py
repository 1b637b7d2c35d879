"""For GDB: steps out of the current function, and prints the report every few instructions."""

import json
import os

import gdb
from gompd.gdb.look import looking
from gompd.host import look
from gompd.inspect_abi import BRIEF

STRIDE = int(os.environ.get("GOMPD_TEST_STRIDE", 64))


def depth():
    frame, count = gdb.newest_frame(), 0
    while frame:
        frame, count = frame.older(), count + 1
    return count


first = depth()
while True:
    with looking() as view:
        print(json.dumps(json.loads(look(view.target, BRIEF, 0)[0])["processes"][0]))
    if depth() < first:
        break
    for _ in range(STRIDE):
        if depth() >= first:
            gdb.execute("stepi", to_string=True)
