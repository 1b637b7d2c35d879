"""Running the ompstack that was built."""

import json

from . import products
from .commands import TIMEOUT, run, wait_until


def ompstack(*args, **options):
    """Runs ompstack, with the options of run()."""
    return run(products.OMPSTACK, *args, **options)


def report(*args, **options):
    """The one process in the report of `ompstack --json ARGS`."""
    (process,) = json.loads(ompstack("--json", *args, **options).stdout)["processes"]
    return process


def wait_for_report(pid, condition, *args, timeout=TIMEOUT):
    """Takes reports of a live process until `condition(report)` holds; returns that report."""
    last = None

    def look():
        nonlocal last
        last = report(*args, pid, status=(0, 1))
        return condition(last)

    try:
        wait_until(look, "the expected report", timeout)
    except TimeoutError as error:
        raise TimeoutError(f"{error}; the last was:\n{json.dumps(last, indent=1)}") from None
    return last
