"""What the tests of `ompstack run` share."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from harness import compile_program, ompstack, products, run
from harness.text import marked_line

ENDED = 124
RUN = (products.OMPSTACK, "run")
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


def program(name):
    return compile_program(f"run/{name}", *(["-lrt"] if name == "waits.c" else []))


def line_of(source, mark):
    return marked_line(f"run/{source}", mark)


def processes_in(path):
    return json.loads(path.read_text())["processes"]


def supervise(tmp_path, *argv, options=(), **more):
    """The result of a run, and the one process that it has reported."""
    result = ompstack("run", "--json", "-o", tmp_path / "report", *options, "--", *argv,
                      cwd=tmp_path, **more)
    (process,) = processes_in(tmp_path / "report")
    return result, process


def member(process, number):
    (thread,) = [thread for thread in process["threads"] if thread["thread_num"] == number]
    return thread


def ending(result):
    """Output and status as a shell would see them, without what differs between two runs."""
    status = 128 - result.returncode if result.returncode < 0 else result.returncode
    return [re.sub(r"READY \d+\n|==\d+==|0x[0-9a-f]{9,}", "", text)
            for text in (result.stdout, result.stderr)] + [status]


def compare(*argv, options=(), quiet=False, **more):
    """Runs a command alone and under `run`, side by side; gives the ending that both must have.

    `quiet` leaves out the lines in which ompstack announces a report.
    """
    with ThreadPoolExecutor() as pool:
        alone, watched = pool.map(lambda prefix: ending(run(*prefix, *argv, status=None, **more)),
                                  [(), (*RUN, *options, "--")])
    if quiet:
        watched[1] = re.sub(r"(?m)^ompstack: process \d+ has (crashed|called).*\n", "", watched[1])
    assert watched == alone, f"under run: {watched}\nalone: {alone}"
    return alone
