"""Runs real LLDB in batch mode, with the plugin, and keeps each command's output apart."""

import glob
import json
import os
import re
import shutil

from harness import Unavailable, products, run
from live.gdb.gdb_driver import QUIET

LLDB = os.environ.get("GOMPD_TEST_LLDB", "lldb")
SCRIPT = products.BUILD / "gompd_lldb.py"

# LLDB's own batch mode ends at the first error, and prints some output late.
RUN = ("script import json; lldb.debugger.SetAsync(False); result = lldb.SBCommandReturnObject(); "
       "_ = lldb.debugger.GetCommandInterpreter().HandleCommand({!r}, result); "
       "print('OUTPUT', json.dumps(result.GetOutput() + result.GetError()))")


def _python_path():
    """Debian 12's LLDB 14 does not find its own Python module."""
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(shutil.which(LLDB))))
    return ":".join(glob.glob(f"{prefix}/lib/python3.*/dist-packages"))


def lldb(*commands, arguments=(), script=SCRIPT, env=None):
    """Gives each command's output, by its text or label.  A command is its text, or a pair of a
    label and its text."""
    if not shutil.which(LLDB):
        raise Unavailable(f"{LLDB} is not installed; `./dev test --all` installs it")
    pairs = [(each, each) if isinstance(each, str) else each for each in commands]
    steps = [word for _, text in pairs for word in ("-o", RUN.format(text))]
    done = run(LLDB, "--no-lldbinit", "--batch", "-o", f"command script import {script}", *steps,
               *arguments,
               env={"PYTHONPATH": _python_path(), "PYTHONDONTWRITEBYTECODE": "1", **QUIET,
                    **(env or {})})
    text = done.stdout + done.stderr
    outputs = re.findall("^OUTPUT (.*)", text, re.MULTILINE)
    assert len(outputs) == len(pairs) and "Traceback" not in text, text
    return {label: json.loads(output).strip("\n") for (label, _), output in zip(pairs, outputs)}


def reach(target, mode):
    """LLDB's arguments for a program that has started."""
    if mode == "attach":
        return ["-p", target.pid]
    return ["--core", target.gcore() if mode == "gcore" else target.kernel_core(), target.program]


def select(lwp):
    """A command that selects a thread."""
    return f"script _ = lldb.debugger.GetSelectedTarget().process.SetSelectedThreadByID({lwp})"
