"""What a command costs."""

import tempfile
import time
from typing import NamedTuple

from .commands import run


class Usage(NamedTuple):
    status: int
    seconds: float
    megabytes: float
    stdout: str
    stderr: str


def measure(*argv):
    """Runs a command under GNU time: a child of Python's would start with Python's peak memory."""
    with tempfile.NamedTemporaryFile("r") as record, tempfile.NamedTemporaryFile("r") as output:
        started = time.perf_counter()
        result = run("sh", "-c", 'exec "$@" >"$0"', output.name,
                     "/usr/bin/time", "-f", "%M", "-o", record.name, *argv, status=None)
        seconds = time.perf_counter() - started
        kilobytes = int(record.read().split()[-1])
        return Usage(result.returncode, seconds, kilobytes / 1024, output.read(), result.stderr)
