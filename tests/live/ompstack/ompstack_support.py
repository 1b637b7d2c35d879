"""What the tests of the ompstack command share."""

import os
import pty
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from harness import Unavailable, environment, ompstack, products, run
from harness.text import marked_line


def refusal(*args, status=2, **options):
    """The one line with which ompstack refuses."""
    result = ompstack(*args, status=status, **options)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert line.startswith("ompstack: ")
    return line


def functions(thread):
    """The program's own functions on a thread's stack, innermost first."""
    return [frame["function"] for frame in thread["frames"]
            if frame["module"] and ".so" not in Path(frame["module"]).name]


def team(process):
    """The threads of the one parallel region, by thread number."""
    (region,) = [region for region in process["regions"] if region["level"] == 1]
    threads = {thread["lwp"]: thread for thread in process["threads"]}
    return [threads[lwp] for lwp in region["members"]]


def libgomp_file():
    return Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()).resolve()


def libgomp_copy(directory):
    """Copies the system's libgomp, for a test to delete or replace."""
    directory.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(libgomp_file(), directory / "libgomp.so.1"))


def need(tool):
    if not shutil.which(tool):
        raise Unavailable(f"{tool} is not installed")


def unshare(*options):
    """The words that start a command in new namespaces."""
    command = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *options]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        raise Unavailable("this user may not make namespaces; run the tests as root")
    return command


def unprivileged():
    """The words that start a command without capabilities, as an ordinary user has none."""
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def on_terminal(streams, *args, **env):
    """The status, and what a terminal shows that is the named streams, such as "stdin stderr"."""
    reader, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([products.OMPSTACK, *map(str, args)],
                          env=environment({"TERM": "xterm", "NO_COLOR": None} | env),
                          **{"stdout": subprocess.DEVNULL}
                          | dict.fromkeys(streams.split(), terminal)) as process:
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(reader, 4096):
                shown += chunk
    os.close(reader)
    return process.returncode, shown.decode()


def status_of(pid, lwp):
    lines = Path(f"/proc/{pid}/task/{lwp}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def waiting_frames(process):
    thread = next(thread for thread in process["threads"] if thread["state"] == "wait_lock")
    return [(frame["function"], frame["line"]) for frame in thread["frames"]
            if not frame["runtime"]][:2]


INLINED = [("pass_gate", marked_line("ompstack/levels.c", "line: wait")),
           ("innermost", marked_line("ompstack/levels.c", "line: call"))]


def split(program, directory):
    """Gives a stripped copy of the program, and its debug file."""
    directory.mkdir(exist_ok=True)
    stripped, debug = directory / program.name, directory / f"{program.name}.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program, stripped)
    return stripped, debug


def system_calls(tmp_path, *args, **options):
    need("strace")
    run("strace", "-f", "-o", tmp_path / "calls", products.OMPSTACK, *args, **options)
    return (tmp_path / "calls").read_text()
