"""The table that grows on a terminal, as an emulator of one shows it."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios

import pyte
import pytest

from command_support import PROFILE, TEAM, steady
from harness import environment, wait_until
from harness.commands import descendants_of, end_session

# The program prints what it is told to, beside a team that is worth a table.
TALKER = 'sleep 1000 | "$0" asleep >/dev/null & while IFS= read -r line; do printf "$line"; done'


class Screen(pyte.HistoryScreen):
    def set_margins(self, top=None, bottom=None):
        """pyte 0.8.0 does not take ESC [ r for a reset."""
        super().set_margins(top or 1, bottom or self.lines)


class Terminal:
    def __init__(self, rows, columns, *argv):
        self.near_end, self.far_end = os.openpty()
        self.screen = Screen(columns, rows, history=1000)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        self.resize(rows, columns)
        # The shell stays, as a user's would, so that the session outlives ompstack.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec 3<&0; "$@" <&3 & wait; echo "the end"; exec sleep 1000', "sh",
             *map(str, argv)],
            env=environment({**TEAM, "TERM": "xterm"}), stdin=subprocess.PIPE,
            stdout=self.far_end, stderr=self.far_end, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0))

    def resize(self, rows, columns):
        fcntl.ioctl(self.near_end, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.screen.resize(rows, columns)

    def close(self):
        end_session(self.process)
        self.process.stdin.close()
        os.close(self.near_end)
        os.close(self.far_end)

    def say(self, text):
        os.write(self.process.stdin.fileno(), text.replace("\n", r"\n").encode() + b"\n")

    def lines(self):
        """The scrollback, and then the screen."""
        gone = ["".join(line[x].data for x in range(self.screen.columns))
                for line in self.screen.history.top]
        return [line.rstrip() for line in gone + self.screen.display]

    def expect(self, pattern):
        def search():
            while select.select([self.near_end], [], [], 0)[0]:
                data = os.read(self.near_end, 65536)
                self.received += data
                self.stream.feed(data)
            return re.search(pattern, "\n".join(self.lines()))

        try:
            return wait_until(search, repr(pattern))
        except TimeoutError as error:
            raise TimeoutError("\n".join([str(error), *self.lines()])) from None

    def ompstack(self):
        return descendants_of(self.process.pid)[0]

    def scrolls_whole(self):
        return self.screen.margins in (None, (0, self.screen.lines - 1))


@pytest.fixture
def open_terminal():
    terminals = []

    def open_one(rows=24, columns=80):
        terminals.append(Terminal(rows, columns, *PROFILE, "--", "sh", "-c", TALKER, steady()))
        return terminals[-1]

    yield open_one
    for terminal in terminals:
        terminal.close()


def samples_shown(terminal):
    return int(terminal.expect(r"([\d,]+) samples?\n")[1].replace(",", ""))


def test_the_table_grows_below_the_programs_output_and_leaves_only_the_result(open_terminal):
    terminal = open_terminal()
    said = [f"line {number}" for number in range(80)]
    terminal.say("\n".join(said[:30]) + "\nline ")
    terminal.expect(r"wall +region.*\n +100% +asleep")
    first = samples_shown(terminal)
    terminal.say("30\n" + "\n".join(said[31:]) + "\n")
    wait_until(lambda: samples_shown(terminal) > first)
    terminal.process.stdin.close()
    terminal.expect("the end")
    lines = terminal.lines()
    assert lines[:80] == said and re.match(r"process \d+ \(steady\): ", lines[80])
    assert sum("wall  region" in line for line in lines) == 1
    assert not any("-----" in line for line in lines)
    assert terminal.scrolls_whole()


def test_it_keeps_within_a_small_window_and_follows_its_size(open_terminal):
    terminal = open_terminal(10, 30)
    terminal.say("first\n")
    terminal.expect(r"(?m)^-{30}\nprocess \d+")
    assert terminal.lines()[:5] == ["first", "", "", "", ""] and len(terminal.lines()) == 10
    terminal.resize(30, 100)
    terminal.expect(r"(?ms)^-{100}\n.*100% +asleep")
    assert terminal.lines()[0] == "first" and sum("---" in line for line in terminal.lines()) == 1


def test_sigkill_leaves_the_terminal_in_order(open_terminal):
    terminal = open_terminal()
    terminal.expect("wall +region")
    assert not terminal.scrolls_whole()
    os.kill(terminal.ompstack(), signal.SIGKILL)
    terminal.expect(r"\Athe end\s*\Z")
    assert terminal.scrolls_whole()


def test_a_program_that_takes_the_screen_gets_all_of_it(open_terminal):
    terminal = open_terminal()
    terminal.expect("wall +region")
    modes = termios.tcgetattr(terminal.far_end)
    modes[3] &= ~termios.ICANON
    termios.tcsetattr(terminal.far_end, termios.TCSANOW, modes)
    wait_until(lambda: terminal.expect("") and terminal.scrolls_whole())
