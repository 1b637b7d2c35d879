"""ompstack merge: folding, order, and files that are not quite reports."""

import gzip
import json
import random
import re

import pytest

from harness import ompstack, report
from harness.text import squeezed
from scenes import STORED, as_report, draw, holds, play_deadlock, stored

GOOD = as_report(stored("ranks", rank=0))


def moved(program, rank, **changes):
    """The same state in another process: other ids, addresses and host."""
    text = json.dumps(stored(program, rank=rank, host=f"node{rank // 2}", **changes))
    for thread in stored(program)["threads"]:
        text = re.sub(rf"\b{thread['lwp']}\b", str(thread["lwp"] + 100000 * (rank + 1)), text)
    return json.loads(re.sub(r'"0x(\w+)', lambda m: f'"{int(m[1], 16) + (rank << 20):#x}', text))


def table(text):
    rows = re.findall(r"^  (?:rank|pid).*", text.split("\n\n")[0], re.MULTILINE)
    return [squeezed(row) for row in rows]


def test_like_ranks_are_folded_and_the_odd_one_comes_first():
    text = draw(*[moved("lock_order" if rank == 7 else "ranks", rank) for rank in range(12)])
    assert text.startswith("12 processes on 6 hosts, in 2 states: 1 deadlock, 11 idle\n")
    assert table(text) == ["rank 7 DEADLOCK threads 1 and 2 wait for each other",
                           "ranks 0-6,8-11 IDLE in MPI_Barrier, called from main at ranks.c:30"]
    headings = re.findall(r"^==== (.*)", text, re.MULTILINE)
    assert re.fullmatch(r"rank 7 \(pid \d+\) on node3", headings[0])
    assert headings[1:] == [
        "ranks 0-6,8-11 on node0, node1, node2 and others: 11 similar processes, one shown"]


def test_the_guilty_come_first_even_if_they_are_the_most():
    text = draw(*[moved("ranks" if rank == 2 else "lock_order", rank) for rank in range(4)])
    assert [row.split()[:3] for row in table(text)] == [["ranks", "0,1,3", "DEADLOCK"],
                                                        ["rank", "2", "IDLE"]]


def calling_from(line, rank):
    process = moved("ranks", rank)
    for frame in process["threads"][0]["frames"]:
        if frame["function"] == "main":
            frame["line"] = line
    return process


def test_the_same_call_from_another_line_is_another_state():
    text = draw(*[calling_from(99 if rank == 1 else 30, rank) for rank in range(3)])
    assert [row.split()[1] + row[-3:] for row in table(text)] == ["1:99", "0,2:30"]


def test_where_mpi_polls_and_what_its_helpers_do_tells_no_ranks_apart():
    other = moved("ranks", 1)
    other["threads"][0]["frames"][0].update(function="opal_progress", line=1)
    for thread in other["threads"]:
        if thread["state"] == "undefined":
            del thread["frames"][0]
    assert draw(moved("ranks", 0), other).startswith("2 processes, in 1 state")


def test_many_states_are_cut_short_but_keep_the_worst_and_the_commonest():
    processes = [calling_from(min(rank, 40) + 100, rank) for rank in range(50)]
    text = draw(*processes, moved("lock_order", 50))
    rows = table(text)
    assert (len(rows), rows[0].split()[1], rows[-1].split()[1]) == (24, "50", "40-49")
    assert "... and 18 more states" in text and text.count("\n==== ") == 8


def test_ranks_without_a_report_are_named():
    text = draw(*[moved("ranks", rank) for rank in (5, 0, 1, 4)])
    assert table(text)[-1] == "ranks 2,3 not in this report"


def test_json_keeps_every_process_and_the_status_follows_them():
    processes = [moved("ranks", 1), moved("lock_order", 0, complete=False)]
    assert holds(json.loads(draw(*processes, options=["--json"], status=1))["processes"], processes)
    assert "This report is partial" in draw(*processes, options=["--fail-on", "deadlock"], status=3)


def test_the_stored_diagnosis_is_replaced_only_on_request(start):
    right = report(play_deadlock(start).pid)
    stale = {**right, "verdict": "running", "summary": "stale", "findings": [], "notes": ["Old."]}
    assert json.loads(draw(stale, options=["--json"]))["processes"] == [stale]
    fresh = draw(stale, options=["--json", "--diagnose", "--fail-on", "deadlock"], status=3)
    assert json.loads(fresh)["processes"] == [right]


@pytest.mark.parametrize("content", [
    b"\xef\xbb\xbf" + GOOD.encode(),
    json.dumps(json.loads(GOOD), indent=2).replace("\n", "\r\n").encode() + b"\r\n",
    json.dumps(json.loads(GOOD), indent="\t", sort_keys=True).encode(),
    json.dumps({"processes": [stored("ranks", rank=0)], "note": "}", "format": 1}).encode(),
    (as_report() + "\n\ufeff" + GOOD).encode(),
], ids=["mark", "crlf", "sorted", "format-last", "concatenated"])
def test_other_spellings_are_read(tmp_path, content):
    (tmp_path / "report").write_bytes(content)
    assert ompstack("merge", tmp_path / "report").stdout == draw(stored("ranks", rank=0))


def test_a_time_in_another_zone_is_converted():
    merged = draw(stored("ranks", time="2030-01-01T02:00:00+05:30"), options=["--json"])
    assert json.loads(merged)["processes"][0]["time"] == "2029-12-31T20:30:00Z"


def changed(key, **changes):
    process = stored("ranks")
    process[key][-1].update(changes)
    return as_report(process).encode()


@pytest.mark.parametrize("content, complaint", [
    (b"", "is empty"),
    (b"process 1 (a): libgomp 12\n", "is not an ompstack report"),
    (b"[1]", "is not an ompstack report"),
    (b'{"name": "package"}', 'has no "format"'),
    (b'{"format": 1}', 'has no "processes"'),
    (b'{"format": "1", "processes": []}', "not a positive whole number"),
    (b'{"format": 2, "processes": 0}', "format 2, which is newer"),
    (b'{"processes": [{"pid": "new"}], "format": 2}', "format 2, which is newer"),
    (b'{"format": 1, "processes": [{}]}', 'has no "pid"'),
    (b'{"format": 1,\n"processes": [\n{"pid": 1x}]}', "line 3"),
    (GOOD.encode()[:2000], "is cut off"),
    (GOOD.encode("utf-16"), "UTF-16"),
    (gzip.compress(GOOD.encode())[:200], "its compressed data end early"),
    (gzip.compress(GOOD.encode())[:-8] + bytes(8), "is damaged"),
    (gzip.compress(b"[1]"), "is not an ompstack report"),
    (b"\x7fELF", "ompstack --json CORE"),
    (changed("threads", lwp="1"), '"lwp" should be a whole number'),
    (changed("tasks", kind="Implicit"), '"kind" should be one of the names'),
    (changed("threads", frames=[None]), '"frames" should be'),
    (changed("regions", parent=1, id=1), "a region should come after its parent"),
    (b'{"format": 1, "x": ' + b"[" * 100000 + b"]" * 100000 + b"}", "not a valid report"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_is_named_and_does_not_spoil_the_rest(tmp_path, content, complaint):
    bad, good = tmp_path / "bad.json", tmp_path / "good.json"
    bad.write_bytes(content)
    good.write_text(GOOD)
    alone = ompstack("merge", bad, status=2)
    assert alone.stdout == "" and f"ompstack: {bad} " in alone.stderr and complaint in alone.stderr
    together = ompstack("merge", "--json", bad, good, status=1)
    assert together.stderr == alone.stderr
    assert holds(json.loads(together.stdout), json.loads(GOOD))


def test_a_compressed_report_is_read(tmp_path):
    (tmp_path / "packed").write_bytes(gzip.compress(GOOD.encode()))
    expected = ompstack("merge", "-", input=GOOD).stdout
    assert ompstack("merge", tmp_path / "packed").stdout == expected


def test_what_cannot_be_opened_is_named(tmp_path):
    result = ompstack("merge", tmp_path / "absent", tmp_path, status=2)
    assert f"{tmp_path}/absent: No such file" in result.stderr
    assert f"{tmp_path} cannot be read (Is a directory)" in result.stderr


def test_reports_of_no_process_are_refused():
    assert "hold no process" in ompstack("merge", "-", input=as_report(), status=2).stderr


def test_a_report_cut_anywhere_is_called_cut_off_and_gives_its_whole_processes(tmp_path):
    whole = STORED.read_bytes().rstrip()
    lengths = [*range(1, 60), *range(60, len(whole), 997), len(whole) - 1]
    for length in lengths:
        (tmp_path / str(length)).write_bytes(whole[:length])
    result = ompstack("merge", "--json", *[tmp_path / str(length) for length in lengths], status=1)
    assert result.stderr.count(" is cut off at line ") == len(lengths)
    assert len(json.loads(result.stdout)["processes"]) == sum(
        whole[:length].count(b"\n}") for length in lengths)


def scramble(value, chance):
    """Changes values at random, mostly to others of their type, which the reader lets through."""
    if chance.random() < 0.01:
        numbers = [0, 1, 2, 3, 2**31 - 1] if type(value) is int else []
        return chance.choice([None, *numbers, *([""] if isinstance(value, str) else [])])
    if isinstance(value, dict):
        return {key: scramble(item, chance) for key, item in value.items()}
    if isinstance(value, list):
        return [scramble(item, chance) for item in value if chance.random() > 0.02]
    return value


def test_no_report_crashes_a_renderer(tmp_path):
    chance = random.Random(1)
    processes = json.loads(STORED.read_text())["processes"]
    for number in range(500):
        (tmp_path / str(number)).write_text(as_report(scramble(chance.choice(processes), chance)))
    for options in (["--full"], ["--dot", "--full"], ["--runtime-frames"]):
        ompstack("merge", *options, *tmp_path.iterdir(), status=1)
    merged = ompstack("merge", "--json", *tmp_path.iterdir(), status=1)
    assert len(json.loads(merged.stdout)["processes"]) > 100
