"""--folded and --svg."""

import re
from collections import Counter
from xml.etree import ElementTree

from command_support import (BRIEF, FAST, PROFILE, STOPS, TEAM, as_ranks, steady, wait_for_ready,
                             wait_for_samples)
from harness import run, wait_until
from harness.commands import stat_fields
from harness.text import marked_line

SVG = "{http://www.w3.org/2000/svg}"
CHARACTER_WIDTH = 0.61  # of a monospaced font, for each pixel of its size
AWKWARD = b"a;b</text>&\n\xff\"\x1b] 77"


def line_of(mark):
    return marked_line("profile/steady.c", mark)


def written(tmp_path, *arguments, **options):
    """Decoding is strict."""
    run(*PROFILE, "-o", tmp_path / "out", *arguments, **options)
    return (tmp_path / "out").read_bytes().decode()


def sampled(start, option, *targets):
    """Attaches for as long as it takes to have enough samples."""
    for target in targets:
        wait_until(lambda: all(stat_fields(lwp)[0] == "S" for lwp in target.threads()
                               if lwp != target.pid))
    profiler = start(*PROFILE, option, *FAST, "-o", "out", *(target.pid for target in targets),
                     ready=False)
    for target in targets:
        wait_for_samples(target.pid, STOPS)
    profiler.process.terminate()
    assert profiler.wait() == 0 and profiler.output == ""
    return (profiler.directory / "out").read_bytes().decode()


def stacks_in(text):
    stacks = Counter()
    for line in text.splitlines():
        stack, count = re.fullmatch(r"(\S.*) ([1-9]\d*)", line).groups()
        assert stack not in stacks and line.isprintable() and not re.search(r" [\d.]+$", stack)
        stacks[stack] = int(count)
    return stacks


def total(stacks, root):
    return sum(count for stack, count in stacks.items() if stack.startswith(root))


class Picture:
    """Checks that it is self-contained, and that all of it is on the canvas."""

    def __init__(self, text):
        root = ElementTree.fromstring(text.encode())
        assert {node.tag for node in root.iter()} <= {
            SVG + tag for tag in ("svg", "defs", "pattern", "g", "title", "rect", "text")}
        assert not any("href" in name or name.startswith("on")
                       for node in root.iter() for name in node.attrib)
        width, self.height = float(root.get("width")), float(root.get("height"))
        for node in root.iter(SVG + "text"):
            length = len(node.text) * CHARACTER_WIDTH * float(node.get("font-size", 12))
            anchor = {None: 0, "middle": 0.5, "end": 1}[node.get("text-anchor")]
            left = float(node.get("x")) - length * anchor
            assert 0 <= left <= width - length and 0 < float(node.get("y")) < self.height, node.text
        for node in root.iterfind(f"{SVG}g/{SVG}rect"):
            assert 0 <= float(node.get("x")) <= width - float(node.get("width"))
            assert 0 <= float(node.get("y")) <= self.height - float(node.get("height"))
        self.text = "\n".join(node.text for node in root.iter(SVG + "text"))
        self.bars = {group.find(SVG + "title").text:
                     [box.get("fill") for box in group.iter(SVG + "rect")]
                     for group in root.iter(SVG + "g")}
        # Each swatch of the legend is followed by its name.
        self.legend = {label.text.split()[0]: box.get("fill") for box, label in zip(root, root[1:])
                       if box.get("width") == box.get("height") == "12.00"}

    def bars_of(self, pattern):
        return [fills for tooltip, fills in self.bars.items() if re.match(pattern, tooltip)]


def test_workers_go_on_to_main_and_waits_are_leaves(start):
    target = start(steady(), "team", env=TEAM)
    stacks = stacks_in(sampled(start, "--folded", target))
    body = f"main;team;team [parallel at steady.c:{line_of('team')}]"
    assert total(stacks, body) == sum(stacks.values()) and total(stacks, f"{body};crunch") > 0
    for wait in "[lock: critical(ledger)]", "[barrier]":
        assert abs(stacks[f"{body};{wait}"] - sum(stacks.values()) / 3) <= 2


def test_idle_workers_are_under_main(start):
    target = start(steady(), "serial", env=TEAM)
    stacks = stacks_in(sampled(start, "--folded", target))
    working = total(stacks, "main;serial;")
    assert working > 0 and abs(stacks["main;[idle]"] - 2 * working) <= 3


def test_the_picture_shows_each_threads_state_in_the_legends_colour(start):
    target = start(steady(), "team", env=TEAM)
    picture = Picture(sampled(start, "--svg", target))
    assert len(set(picture.legend.values())) == len(picture.legend) >= 6
    work, lock, barrier = (picture.legend[name] for name in ("work", "lock", "barrier"))
    for number, fill in enumerate([work, lock, barrier]):
        assert picture.bars_of(f"thread {number},") == [[fill]]
    assert picture.bars_of("team at ") == [[work, barrier, lock]]
    assert f"team at steady.c:{line_of('team')}" in picture.text
    assert re.search(r"3 threads, \d+ samples?\.", picture.text)


def test_names_stay_text(start, tmp_path):
    program = tmp_path / "<a&b>;\n"
    placeholder = b"name_to_be_replaced"
    assert len(AWKWARD) == len(placeholder)
    program.write_bytes(steady().read_bytes().replace(placeholder, AWKWARD))
    program.chmod(0o755)
    targets = [start(program, "awkward", env={"OMP_NUM_THREADS": 1}) for _ in range(2)]

    stacks = stacks_in(sampled(start, "--folded", *targets))
    name = r'a\x3bb</text>&\x0a\xff"\x1b] 77'
    assert {tuple(stack.split(";")[:3]) for stack in stacks} == {
        (rf"process {target.pid} (<a&b>\x3b\x0a)", "main", name) for target in targets}

    picture = Picture(sampled(start, "--svg", *targets))
    assert len(picture.bars_of(re.escape(r'a;b</text>&\x0a\xff"\x1b] 77 at '))) == 1
    assert r"<script>&\x0a\x1b[2J\xfe.c" in picture.text and r"(<a&b>;\x0a)" in picture.text


def test_hundreds_of_threads_make_one_band(start, tmp_path):
    target = start(steady(), "asleep", env={**TEAM, "OMP_NUM_THREADS": 256})
    picture = Picture(written(tmp_path, "--svg", "--duration", "0.5", *FAST, target.pid))
    assert "256 threads" in picture.text and picture.height < 700


def test_many_regions_are_folded(tmp_path):
    """With line numbers, those of one macro would be one row."""
    picture = Picture(written(tmp_path, "--svg", "--rate", "1000", "--", steady("-g0"), "many", 3))
    (rest,) = re.findall(r"(\d+) smaller regions", picture.text)
    assert len(picture.bars_of("many")) <= 20 and int(rest) > 2 and picture.height < 1000


def test_many_ranks(start, tmp_path):
    launcher = start(*as_ranks(40, steady(), "asleep"), env=TEAM, ready=False)
    wait_for_ready(launcher, 40)
    picture = Picture(written(tmp_path, "--svg", *BRIEF, launcher.pid))
    assert len(picture.bars_of(r"rank \d+ \(steady\)")) == 40
    assert len(picture.bars_of(r"rank \d+, thread")) == 120
    assert "40 ranks (steady)" in picture.text and picture.height < 900
