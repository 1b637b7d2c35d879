"""Runs real GDB in batch mode, with the plugin, and keeps each command's output apart."""

import ast
import os
import re
import shutil

from harness import Unavailable, compile_program, environment, products, run
from harness.compiler import scratch_directory

GDB = os.environ.get("GOMPD_TEST_GDB", "gdb")
SOURCES = products.PROGRAMS / "gdb"
MARK = "\n@@@\n"
QUIET = {"OMP_WAIT_POLICY": "passive"}
SELECTION = "python print((gdb.selected_thread().num, gdb.selected_frame().level()))"

# For the programs that use settle.c.
ACTORS = ("python ids = {t.ptid[1]: t.num for t in gdb.selected_inferior().threads()};"
          "lwps = gdb.lookup_global_symbol('lwps').value();"
          "actors = [ids.get(int(lwps[i])) for i in range(8)];"
          "actors[-1] = ids[int(gdb.lookup_global_symbol('watcher_lwp').value())];"
          "print(actors)")
WATCHER = -1


def select(actor):
    """A command that selects an actor's thread, after ACTORS."""
    return f"python [t for t in gdb.selected_inferior().threads() if t.num == actors[{actor}]][0]" \
        ".switch()"


def settling(source, *flags, **options):
    """Compiles a program that uses settle.c, which stays optimized so that `park` is a frame."""
    helper = compile_program("gdb/settle.c", "-c", "-fPIC", openmp=False, traceable=False)
    return compile_program(f"gdb/{source}", *flags, helper, **options)


def line(source, mark):
    """The number of the line that has @mark."""
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [number for number, text in enumerate(lines, 1)
                if re.search(f"@{mark}( |$)", text)]
    return number


def at(source, mark):
    return f"{source}:{line(source, mark)}"


def rows(text):
    """A table's rows, as dictionaries by heading.  The mark of the selected row is under "*"."""
    lines = text.splitlines()
    first = next(index for index, each in enumerate(lines) if re.match(r"(  Id|Lock|Num)  ", each))
    headings = list(re.finditer(r"\S+( \S+)*", lines[first]))
    ends = [heading.start() for heading in headings[1:]] + [None]
    table = []
    for each in lines[first + 1:]:
        if not each or each[headings[1].start() - 2:headings[1].start()].strip():
            break
        table.append({"*": each.startswith("*"),
                      **{heading[0]: each[heading.start():end].strip()
                         for heading, end in zip(headings, ends)}})
    return table


def values(text):
    """What `omp print` shows, by member numbers."""
    return dict(each.split(None, 1) for each in text.splitlines()[1:])


def frames(text):
    """The function and the source line of each frame in a backtrace."""
    return [(match[1], match[2] and f"{os.path.basename(match[2])}:{match[3]}")
            for match in re.finditer(r"^#\d+ +(?:0x\w+ in )?(.*?) \((?:.* at (\S+):(\d+)$)?", text,
                                     re.MULTILINE)]


def frames_outside(text, function):
    """The frames that called `function`; how many lie within it depends on the C library."""
    found = frames(text)
    return found[[name for name, _ in found].index(function) + 1:]


class Transcript:
    """Index it by a command's position, or by its text or label."""

    def __init__(self, labels, text):
        self.text = text
        self._labels = labels
        self._outputs = [output.strip("\n") for output in text.split(MARK)[1:]]
        assert len(self._outputs) == len(labels) + 1, f"GDB ended early:\n{text}"
        del self._outputs[-1]
        assert not re.search("Traceback|Python Exception|Error occurred in Python|internal-error",
                             text), text

    def __getitem__(self, key):
        return self._outputs[self._labels.index(key) if isinstance(key, str) else key]

    def value(self, key):
        return ast.literal_eval(self[key])


def gdb(*commands, arguments=(), env=None, script=products.GDB_SCRIPT, libc_debug=False):
    """A command is its text, or a pair of a label and its text.

    Most users lack the C library's debug information, and reading it doubles GDB's time.
    """
    if not shutil.which(GDB):
        raise Unavailable(f"{GDB} is not installed")
    pairs = [(each, each) if isinstance(each, str) else each for each in commands]
    argv = [GDB, "-nx", "-batch", "-iex", "set print thread-events off", "-ex", f"source {script}"]
    if not libc_debug:
        argv += ["-iex", "set debug-file-directory"]
    for _, command in [*pairs, (None, "echo")]:
        argv += ["-ex", "echo " + MARK.replace("\n", r"\n"), "-ex", command]
    shim = compile_program("gdb/whole_xstate.c", "-shared", "-fPIC", openmp=False, traceable=False)
    compiled_once = {"PYTHONDONTWRITEBYTECODE": None,
                     "PYTHONPYCACHEPREFIX": scratch_directory() / "pycache"}
    done = run("sh", "-c", 'exec "$@" 2>&1', "sh", *argv, *arguments,
               env={**compiled_once, "LD_PRELOAD": shim, **QUIET, **(env or {})})
    return Transcript([label for label, _ in pairs], done.stdout)


def debug(program, *commands, agent=False, **options):
    """For commands that run the program."""
    return gdb(f"set omp agent {'on' if agent else 'off'}", *commands, arguments=[program],
               **options)


def examine(start, program, *commands, mode="attach", agent=False, env=None, libgomp=None, args=()):
    """Reaches a program, once it has settled, in one of the ways that users do."""
    settings = {**QUIET, **(env or {})}
    if mode in ("run", "gdbserver"):
        variables = environment(settings, libgomp, agent)
        wrapper = "env " + " ".join(f"'{name}={variables[name]}'" for name in
                                    (*settings, "LD_PRELOAD", "LD_LIBRARY_PATH")
                                    if name in variables)
        words = " ".join(map(str, args))
        if mode == "run":
            opening = [f"set exec-wrapper {wrapper}", "break settled", f"run {words}"]
        else:
            if not shutil.which("gdbserver"):
                raise Unavailable("gdbserver is not installed")
            opening = ["set sysroot /",
                       f"target remote | gdbserver --wrapper {wrapper} -- - {program} {words}",
                       "break settled", "continue"]
        return gdb(*opening, *commands, "kill", arguments=[program])
    target = start(program, *args, env=settings, agent=agent, libgomp=libgomp)
    target.wait_until_asleep()
    if mode == "attach":
        return gdb(*commands, arguments=["-p", target.pid])
    core = target.gcore() if mode == "gcore" else target.kernel_core()
    return gdb(*commands, arguments=[program, core])
