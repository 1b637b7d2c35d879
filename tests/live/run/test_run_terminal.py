"""Job control in a real shell on a real terminal.  Each test runs with and without ompstack, which
shows that it expects what a program does alone."""

import fcntl
import os
import re
import select
import subprocess
import termios

import pytest

from harness import environment, products, wait_until
from harness.commands import end_session

CTRL_C, CTRL_Z = "\x03", "\x1a"
# It is in the foreground by the time that it speaks.
READER = """sh -c 'echo "reading"; read line; echo "got $line"; exit 5'"""


class Shell:
    def __init__(self, prefix):
        self.terminal, far_end = os.openpty()
        settings = termios.tcgetattr(far_end)
        settings[3] &= ~termios.ECHO
        termios.tcsetattr(far_end, termios.TCSANOW, settings)
        self.process = subprocess.Popen(
            ["env", "--default-signal", "bash", "--norc", "--noediting", "+o", "history", "-ib"],
            env=environment({"PS1": "prompt>", "RUN": prefix, "LC_ALL": "C"}), stdin=far_end,
            stdout=far_end, stderr=far_end, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(far_end)
        self.unread = ""
        self.expect("prompt>")

    def type(self, text):
        os.write(self.terminal, text.encode())

    def expect(self, pattern):
        """Gives what came up to the end of the match."""

        def search():
            while select.select([self.terminal], [], [], 0)[0]:
                self.unread += os.read(self.terminal, 4096).decode()
            return re.search(pattern, self.unread)

        try:
            end = wait_until(search, repr(pattern)).end()
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the terminal shows {self.unread!r}") from None
        text, self.unread = self.unread[:end], self.unread[end:]
        return text

    def status(self):
        self.type('echo "status $?."\n')
        return int(self.expect(r"status \d+\.").split()[-1][:-1])


@pytest.fixture(params=["", f"{products.OMPSTACK} run --", f"{products.OMPSTACK} profile --"],
                ids=["alone", "run", "profile"])
def shell(request):
    shell = Shell(request.param)
    yield shell
    end_session(shell.process)
    os.close(shell.terminal)


@pytest.mark.parametrize("command", ["{}", "bash -c '{}'"], ids=["typed", "script"])
def test_ctrl_c_ends_a_loop(shell, command):
    loop = 'for i in 1 2; do $RUN sh -c "echo round $i; exec sleep 100"; done'
    shell.type(command.format(loop) + "\n")
    shell.expect("round 1")
    shell.type(CTRL_C)
    assert "round" not in shell.expect("prompt>|round") and shell.status() == 130


def test_a_handled_ctrl_c_arrives_once(shell):
    shell.type("""$RUN bash -c 'trap "echo caught" INT; echo set; until read; do :; done'\n""")
    shell.expect("set")
    shell.type(CTRL_C)
    shell.expect("caught")
    shell.type("\n")
    assert "caught" not in shell.expect("prompt>") and shell.status() == 0


def finish_reader(shell):
    shell.type("fg\n")
    shell.expect("exit 5")
    shell.type("this\n")
    shell.expect("got this")
    assert shell.status() == 5


def test_ctrl_z_and_fg(shell):
    shell.type(f"$RUN {READER}\n")
    shell.expect("reading")
    shell.type(CTRL_Z)
    shell.expect("(?s)Stopped.*prompt>")
    assert shell.status() == 148
    finish_reader(shell)


@pytest.mark.parametrize("name, status", [("TSTP", 148), ("STOP", 147)])
def test_a_program_that_stops_itself(shell, name, status):
    shell.type("$RUN " + READER.replace('echo "reading"', f"kill -{name} $$") + "\n")
    shell.expect("(?s)Stopped.*prompt>")
    assert shell.status() == status
    finish_reader(shell)


def test_reading_in_the_background(shell):
    shell.type(f"$RUN {READER} &\n")
    shell.expect("Stopped.*exit 5")
    finish_reader(shell)


def test_a_program_that_ignores_ctrl_z_is_not_stopped(shell):
    shell.type(f"$RUN env --ignore-signal=TSTP {READER}\n")
    shell.expect("reading")
    shell.type(CTRL_Z + "this\n")
    assert "Stopped" not in shell.expect("(?s)got this.*prompt>") and shell.status() == 5
