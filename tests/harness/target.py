"""A running program under test, and its core files."""

import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from .commands import (TIMEOUT, Unavailable, end_session, environment, has_ended, run, stat_fields,
                       wait_until)
from .compiler import scratch_directory


def _require_kernel_cores():
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    if not pattern or pattern[0] in "|@" or "/" in pattern:
        raise Unavailable(f"kernel.core_pattern is '{pattern}', so a core does not land in the "
                          "working directory; `sysctl kernel.core_pattern=core` changes that")
    if resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        raise Unavailable("the hard limit on core files is 0; see `ulimit -Hc`")


def _core_limit(allowed):
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    return (hard if allowed else 0, hard)


def _prepare_child(dumps_core):
    resource.setrlimit(resource.RLIMIT_CORE, _core_limit(dumps_core))
    # A shell ignores these in background jobs, and the program would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def _is_core(path):
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        header = file.read(18)
    return header[:4] == b"\x7fELF" and header[16:] in (b"\4\0", b"\0\4")


class Target:
    """Starts a program in a session and a directory of its own.  Closing removes both.

    With `ready`, waits for the line `READY <pid>`; `pid` is then that one, which may be a
    child's.  `libgomp` and `agent` are as for environment(), and default to pytest's options.
    `dumps_core` is for a program that crashes by itself: see kernel_core().
    """

    def __init__(self, program, *args, env=None, libgomp=None, agent=None, ready=True,
                 dumps_core=False):
        if dumps_core:
            _require_kernel_cores()
        if libgomp is None:
            libgomp = os.environ.get("GOMPD_TEST_LIBGOMP")
        if agent is None:
            agent = os.environ.get("GOMPD_TEST_AGENT") == "1"
        self.program = program
        self.directory = Path(tempfile.mkdtemp(dir=scratch_directory()))
        self._dumps_core = dumps_core
        with open(self.directory / "output", "ab") as output:
            self.process = subprocess.Popen(
                [str(word) for word in (program, *args)], env=environment(env, libgomp, agent),
                cwd=self.directory, stdin=subprocess.PIPE, stdout=output, stderr=output,
                start_new_session=True, preexec_fn=lambda: _prepare_child(dumps_core))
        self.pid = self.process.pid
        try:
            if ready:
                self.pid = int(self.wait_for_output(r"^\s*READY +(\d+)\s*\n")[1])
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        end_session(self.process)
        self.process.stdin.close()
        shutil.rmtree(self.directory, ignore_errors=True)

    @property
    def output(self):
        """Standard output and standard error so far."""
        return (self.directory / "output").read_text(errors="replace")

    def wait_for_output(self, pattern, timeout=TIMEOUT):
        """Waits until the output matches a multi-line regular expression; returns the match."""

        def search():
            status = self.process.poll()
            match = re.search(pattern, self.output, re.MULTILINE)
            # A parent that exits with 0 may have left a child to go on.
            if not match and status:
                raise AssertionError(f"{self.program} exited with {status}:\n{self.output}")
            return match

        try:
            return wait_until(search, f"{self.program} to print {pattern!r}", timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; it printed:\n{self.output}") from None

    def send(self, line=""):
        """Writes a line to the program's standard input."""
        os.write(self.process.stdin.fileno(), f"{line}\n".encode())

    def wait(self, timeout=TIMEOUT):
        """Waits for the program to end; returns its status, or minus its signal."""
        return self.process.wait(timeout)

    def threads(self):
        return sorted(int(lwp) for lwp in os.listdir(f"/proc/{self.pid}/task"))

    def wait_until_asleep(self):
        """Waits until no thread is runnable, as after libgomp's spinning has given up."""

        def asleep():
            try:
                return all(stat_fields(lwp)[0] in "SZ" for lwp in self.threads())
            except (FileNotFoundError, ProcessLookupError):
                return False

        wait_until(asleep, f"every thread of {self.program} to sleep")

    def gcore(self, pid=None):
        """A core written by GDB, of the program or of a child.  It goes on."""
        if not shutil.which("gdb"):
            raise Unavailable("gdb is not installed")
        core = Path(tempfile.mkdtemp(dir=self.directory), "gcore")
        run("gdb", "-nx", "-batch", "-readnever", "-p", pid or self.pid, "-ex", f"gcore {core}")
        return core

    def kernel_core(self, signal_number=signal.SIGQUIT, pid=None):
        """A core written by the kernel, which ends the program or the child `pid`.

        With `dumps_core`, waits for the program's own crash and sends no signal.
        """
        pid = pid or self.pid
        if not self._dumps_core:
            _require_kernel_cores()
            resource.prlimit(pid, resource.RLIMIT_CORE, _core_limit(True))
            os.kill(pid, signal_number)
            # One that is stopped takes the signal only when it goes on.
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        wait_until(lambda: has_ended(pid), f"{self.program} to dump core")
        cores = [path for path in self.directory.iterdir() if _is_core(path)]
        assert cores, f"{self.program} left no core:\n{self.output}"
        return cores[0]
