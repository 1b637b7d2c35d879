"""Following a page of the manual as a reader would, in a copy of the examples."""

import os
import re
import shlex
import shutil
import signal
from contextlib import suppress

from harness import Target, compile_program, mpi, products, run, wait_until
from harness.commands import KEEP_STACKS
from live.manual.manual_output import agrees, has_places
from live.manual.manual_pages import blocks_of, steps_of

PROMPT = "(gdb) "
SETTLING_SECONDS = 45  # some examples end themselves after 50


class Session:
    """`background` is the latest command that ended in `&`, or GDB."""

    def __init__(self, directory, path):
        for name in "examples", "tests/programs":
            shutil.copytree(products.SOURCE / name, directory / name)
        self.directory = directory
        self.env = {
            **mpi.OPEN_MPI.launch_env(), **KEEP_STACKS, "OMP_WAIT_POLICY": None, "HOME": directory,
            "OMPI_MCA_rmaps_base_oversubscribe": 1, "OMPI_MCA_hwloc_base_binding_policy": "none",
            "OMPI_MCA_odls_base_sigkill_timeout": 0,
            "PATH": ":".join(map(str, [products.OMPSTACK.parent, *path, os.environ["PATH"]]))}
        self.background = None
        self.status = 0

    def close(self):
        if self.background:
            self.background.close()
        self.background = None

    def start(self, command, is_gdb=False):
        self.close()
        traceable = compile_program(products.SOURCE / "examples/allow_ptrace.c", "-shared", "-fPIC",
                                    openmp=False, traceable=False)
        argv = "bash", "-c", f"cd {shlex.quote(str(self.directory))} && exec env {command}"
        options = {"env": {**self.env, "LD_PRELOAD": traceable}, "ready": False}
        # A Job ends its descendants first, which GDB would not reap.
        self.background = Target(*argv, **options) if is_gdb else mpi.Job(argv, 0, **options)

    def wait_until_shown(self, shown, skipped=0):
        """Waits for a background program's output, and if that says READY, for it to sleep."""
        program = self.background
        wait_until(lambda: agrees(f"{shown}...", program.output[skipped:]), repr(shown))
        if "READY" in shown:
            program.pid = int(program.wait_for_output(r"READY (\d+)\n")[1])
            program.wait_until_asleep()

    def report_once_settled(self, step):
        """The program may still be on its way to the state that the page shows."""
        real = ""

        def settled():
            nonlocal real
            real = self.shell(step.command)
            assert self.status in (0, 1, 2), real
            assert not re.search("(?m)^(DEADLOCK|CRASH)", real) or "DEADLOCK" in step.shown, real
            return self.status == 0 and agrees(step.shown, real)

        with suppress(TimeoutError):  # the caller shows the difference
            wait_until(settled, timeout=SETTLING_SECONDS)
        return real

    def shell(self, command):
        if "$!" in command:
            command = command.replace("$!", str(self.background.pid))
        result = run("bash", "-c", f"exec 2>&1; (exit {self.status}); {command}", status=None,
                     env=self.env, cwd=self.directory)
        self.status = result.returncode
        return result.stdout

    def sample_until_seen(self, step):
        """A run's samples can miss a line by chance, so the runs' outputs are added up."""
        outputs = []

        def seen():
            outputs.append(self.output_of(step))
            return self.status or has_places(step.shown, "".join(outputs))

        with suppress(TimeoutError):  # the caller shows the difference
            wait_until(seen, timeout=SETTLING_SECONDS)
        return "".join(outputs)

    def gdb_answer(self, skipped):
        wait_until(lambda: self.background.output[skipped:].endswith(PROMPT), "GDB's prompt")
        return self.background.output[skipped:-len(PROMPT)]

    def gdb(self, step):
        skipped = len(self.background.output)
        self.background.send(step.command.replace("PREFIX/share/gompd", str(products.BUILD)))
        before, interrupt, _ = step.shown.partition("^C")
        if interrupt:
            self.wait_until_shown(before, skipped)
            os.kill(self.background.pid, signal.SIGINT)
        return self.gdb_answer(skipped)

    def output_of(self, step):
        if step.prompt != "$":
            return self.gdb(step)
        if re.match(r"(\w+=\S* )*gdb (?!.*-batch)", step.command):
            self.start(step.command.replace("gdb ", "gdb -nx ", 1), is_gdb=True)
            return self.gdb_answer(0)
        if step.command.endswith("&"):
            self.start(step.command[:-1])
            self.wait_until_shown(step.shown)
            return self.background.output
        if re.fullmatch(r"ompstack (--children )?\$!", step.command):
            return self.report_once_settled(step)
        return self.shell(step.command)

    def console(self, block):
        steps = steps_of(block)
        obtain, compare = ((self.sample_until_seen, has_places) if block.action == "varies"
                           else (self.output_of, agrees))
        if "$!" not in block.text and PROMPT not in block.text:
            self.close()
        for step, following in zip(steps, [*steps[1:], None]):
            real = obtain(step)
            failure = f"{step.command}\nThe page shows:\n{step.shown}\nIt printed:\n{real}"
            assert compare(step.shown.replace("^C", ""), real), failure
            if step.command == "echo $?":
                assert real == step.shown, failure
            if not following or following.command != "echo $?":
                assert self.status == 0, f"status {self.status} from {failure}"

    def sh(self, block):
        output = self.shell(f"set -eo pipefail\n{block.text}")
        assert self.status == 0, f"status {self.status} from\n{block.text}{output}"

    def file(self, block):
        (self.directory / block.argument).write_text(block.text)

    def edit(self, block):
        lines = block.text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        path = self.directory / block.argument
        assert path.read_text().count(old) == 1, f"{block.argument} should have once:\n{old}"
        path.write_text(path.read_text().replace(old, new))


ACTIONS = {"console": Session.console, "varies": Session.console, "sh": Session.sh,
           "file": Session.file, "edit": Session.edit}


def blocks_to_run(page):
    return [block for block in blocks_of(page.read_text()) if block.action in ACTIONS]


def follow(page, directory, path=()):
    """`path` has directories to search for commands."""
    session = Session(directory, path)
    try:
        for block in blocks_to_run(page):
            print(f"{page.name}:{block.line}")
            ACTIONS[block.action](session, block)
    finally:
        session.close()
