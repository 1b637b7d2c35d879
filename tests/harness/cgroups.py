"""Control groups for a test's own programs."""

import contextlib
import os
from pathlib import Path

from .commands import Unavailable


@contextlib.contextmanager
def own_cgroup(controller, version_1, version_2):
    """A new group beneath the test's own, with those settings; gives a command that enters it."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    old = [path for _, names, path in lines if controller in names.split(",")]
    parent = f"/sys/fs/cgroup/{controller}{old[0]}" if old else f"/sys/fs/cgroup{lines[-1][2]}"
    group = Path(parent, f"gompd-test-{os.getpid()}")
    try:
        try:
            group.mkdir()
            for name, value in (version_1 if old else version_2).items():
                (group / name).write_text(value)
        except OSError as error:
            raise Unavailable(f"no {controller} cgroup can be made here ({error}); run the tests "
                              "as root") from None
        yield "sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"
    finally:
        with contextlib.suppress(OSError):
            group.rmdir()
