"""Running commands, and waiting for conditions."""

import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from . import products

# Only a failing test waits this long, so it is sized for a machine under heavy load.
TIMEOUT = 120
# A forked child's region hangs only while the lost workers' stacks are mapped.  Else it crashes.
KEEP_STACKS = {"GLIBC_TUNABLES": f"glibc.pthread.stack_cache_size={1 << 30}"}


class Unavailable(Exception):
    """This machine cannot run the test.  It is skipped with the reason, or fails if CI=true."""


def fetched(*names):
    """A path among what tests/live/matrix/fetch.sh provides."""
    directory = Path(os.environ.get("GOMPD_MATRIX", products.BUILD / "matrix")).resolve()
    if not directory.joinpath(*names).exists():
        raise Unavailable(f"{directory} lacks {'/'.join(names)}; `./dev test --all` fetches it")
    return directory.joinpath(*names)


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    """Polls until `condition()` is true, and returns what it gave."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result


def environment(env=None, libgomp=None, agent=False):
    """The caller's environment without its OpenMP settings, plus `env` (None removes a name).

    `libgomp` is a directory that holds another libgomp.so.1; `agent` preloads the agent.
    """
    scrubbed = ("OMP_", "GOMP_", "DEBUGINFOD_", "LD_PRELOAD")
    result = {name: value for name, value in os.environ.items() if not name.startswith(scrubbed)}
    result.update(env or {})
    result = {name: str(value) for name, value in result.items() if value is not None}

    def prepend(name, path, needed):
        # The loader would go on without the file, and the test would prove nothing.
        if not needed.exists():
            raise FileNotFoundError(needed)
        result[name] = ":".join(filter(None, [str(path), result.get(name)]))

    if libgomp:
        prepend("LD_LIBRARY_PATH", Path(libgomp).resolve(), Path(libgomp, "libgomp.so.1"))
    if agent:
        prepend("LD_PRELOAD", products.AGENT, products.AGENT)
    return result


def end_session(leader):
    """Kills a process started with start_new_session, and all that stayed in its session.

    A process group is not enough: mpirun and GDB put their children in groups of their own.
    """

    def kill_members():
        found = False
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(ProcessLookupError, PermissionError):
                if os.getsid(int(pid)) == leader.pid:
                    os.kill(int(pid), signal.SIGKILL)
                    found |= not has_ended(pid)
        return found

    wait_until(lambda: not kill_members(), f"session {leader.pid} to end")
    leader.wait(TIMEOUT)


def descendants_of(ancestor):
    children = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(FileNotFoundError, ProcessLookupError):
            children.setdefault(int(stat_fields(pid)[1]), []).append(pid)
    descendants = list(children.get(ancestor, []))
    for pid in descendants:
        descendants += children.get(pid, [])
    return descendants


def end_descendants(ancestor):
    """Kills what descends from a process that we started, whatever its session."""
    descendants = descendants_of(ancestor)
    for pid in descendants:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, descendants)), f"the descendants of {ancestor} to end")


def stat_fields(lwp):
    """The fields of /proc/LWP/stat that follow the name: the state comes first."""
    stat = Path(f"/proc/{lwp}/task/{lwp}/stat").read_text(errors="replace")
    return stat.rpartition(")")[2].split()


def switches(lwp):
    """How often a thread has gone to sleep, or been stopped."""
    status = Path(f"/proc/{lwp}/task/{lwp}/status").read_text(errors="replace")
    return int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0])


def loaded_files(pid):
    """The path and the load address of each, the program first."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    starts = re.findall(r"^(\w+)-\w+ \S+ 0+ \S+ \d+ +(/.*)$", maps, re.MULTILINE)
    return [(Path(path), int(start, 16)) for start, path in starts]


def has_ended(pid):
    """Whether every thread of a process has exited, be it reaped or not."""
    try:
        return stat_fields(pid)[0] in "ZX" and len(os.listdir(f"/proc/{pid}/task")) <= 1
    except (FileNotFoundError, ProcessLookupError):
        return True


def run(*argv, status=0, env=None, cwd=None, input=None, timeout=TIMEOUT):
    """Runs a command to its end, and returns the CompletedProcess, with its output as text.

    `status` is the exit status required, a tuple of those allowed, or None for any.
    """
    argv = [str(word) for word in argv]
    if products.SANITIZED and "strace" in argv:
        # The search for leaks uses ptrace itself.
        env = {"LSAN_OPTIONS": "detect_leaks=0", **(env or {})}
    with subprocess.Popen(argv, env=environment(env), cwd=cwd,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          encoding="utf-8", errors="replace", start_new_session=True) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except BaseException:
            end_session(process)
            raise
    allowed = (status,) if isinstance(status, int) else status
    if allowed is not None and process.returncode not in allowed:
        raise AssertionError(f"{shlex.join(argv)}\nexited with {process.returncode}, not {status}\n"
                             f"{stdout}{stderr}")
    return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)
