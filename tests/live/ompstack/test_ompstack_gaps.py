"""Cores that lack memory, since they are cut off or coredump_filter has left it out."""

import json
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import compile_program, ompstack, report, wait_for_report
from ompstack_support import functions, refusal

PT_LOAD = 1
WRONG_BLAME = ("does not match", "is missing", "-fopenmp", "Check that the file",
               "cannot be read")


@pytest.fixture(scope="module")
def program():
    return compile_program("cases/lock_order.c", "-O0")


def is_deadlocked(process):
    return process["verdict"] == "deadlock"


@pytest.fixture(scope="module")
def core(hang, program):
    target = hang(program)
    wait_for_report(target.pid, is_deadlocked)
    return target.kernel_core()


def segments(core):
    """The offset, address and size of each part of memory that the file holds."""
    contents = core.read_bytes()
    (count,) = struct.unpack_from("<H", contents, 56)
    table = struct.iter_unpack("<IIQQQQQQ", contents[64:64 + 56 * count])
    return [(offset, address, size) for kind, _, offset, address, _, size, _, _ in table
            if kind == PT_LOAD and size]


def cut(core, size, directory):
    with open(core, "rb") as file:
        (directory / "cut").write_bytes(file.read(size))
    return directory / "cut"


def partial_report(*args):
    (process,) = json.loads(ompstack("--json", *args, status=1).stdout)["processes"]
    return process


def check_claims_nothing_false(part, whole):
    assert not part["complete"] and part["verdict"] in (whole["verdict"], "unknown")
    assert part["signal"] == whole["signal"]
    assert ({finding["kind"] for finding in part["findings"]}
            <= {finding["kind"] for finding in whole["findings"]})
    assert not [words for words in WRONG_BLAME if words in " ".join(part["warnings"])]
    for thread, known in zip(part["threads"], whole["threads"], strict=True):
        assert thread["lwp"] == known["lwp"]
        assert thread["state"] in (known["state"], None)
        assert thread["frames"][0]["module"] == known["frames"][0]["module"]
        assert set(functions(thread)) <= set(functions(known))


def test_every_cut_after_the_notes_gives_a_partial_report(core, program, tmp_path):
    whole = report(core)
    verdicts = set()
    for offset, _, size in segments(core):
        short = cut(core, offset, tmp_path)
        check_claims_nothing_false(partial_report(short, program), whole)
        check_claims_nothing_false(partial_report("--force", short), whole)
        part = partial_report(cut(core, offset + size // 2, tmp_path))
        check_claims_nothing_false(part, whole)
        (warning,) = [warning for warning in part["warnings"] if "is cut off" in warning]
        assert f"{offset + size // 2} of its {core.stat().st_size} bytes" in warning
        assert all(cause in warning for cause in ("ulimit -c", "ProcessSizeMax", "quota"))
        assert "coredump_filter" not in " ".join(part["warnings"])
        verdicts.add((part["verdict"], bool(part["findings"])))
    assert verdicts == {("crash", False), ("crash", True)}


def test_files_that_cannot_be_checked_are_used_only_by_force(core, tmp_path):
    """The workers' stacks lie below the libraries, and so outlast those in a core."""
    contents = core.read_bytes()
    c_library = [offset for offset, _, _ in segments(core)
                 if contents.startswith(b"\x7fELF", offset)][1]
    short = cut(core, c_library, tmp_path)

    def callers(process):
        return [functions(thread)[:1] for thread in process["threads"]].count(["merge"])

    cautious, forced = partial_report(short), partial_report("--force", short)
    assert (callers(cautious), callers(forced)) == (0, 2)
    assert "--force uses them" in " ".join(cautious["warnings"])
    assert "may be wrong" in " ".join(forced["warnings"])
    assert "outside OpenMP" not in ompstack(short, status=1).stdout
    assert "does not match the program" in refusal(short, shutil.which("true"))


def test_a_cut_before_the_threads_is_refused(core, hung, tmp_path):
    assert "cut off within its headers" in refusal(cut(core, 100, tmp_path))
    gcore = hung.gcore()
    line = refusal(cut(gcore, gcore.stat().st_size // 2, tmp_path))
    assert "is cut off: it has" in line and "ulimit -c" in line
    assert "gcore writes the list of threads last" in line


def test_cores_that_are_joined_are_not_taken_for_one(core, hung, tmp_path):
    joined = tmp_path / "joined"
    for first in (core, hung.gcore()):
        contents = first.read_bytes()
        joined.write_bytes(contents + core.read_bytes())
        (warning,) = report(joined)["warnings"]
        assert "holds several cores, and only the first was read" in warning
        joined.write_bytes(contents + bytes(4096))
        assert not report(joined)["warnings"]


def test_an_executable_that_is_not_found_is_not_called_a_core(core, tmp_path):
    result = ompstack("python3", core, status=1, cwd=tmp_path)
    assert "there is no file python3. If that is the executable, give its path" in result.stderr
    assert "or the path of a core file" in refusal(tmp_path / "python3")


@pytest.mark.parametrize("value, with_gcore", [
    (0x0, False), (0x2, True), (0x4, True), (0x10, True), (0x32, False),
    (0x1, True), (0x11, False), (0x37, False)])
def test_coredump_filter(hang, program, value, with_gcore):
    target = hang(program)
    whole = wait_for_report(target.pid, is_deadlocked)
    Path(f"/proc/{target.pid}/coredump_filter").write_text(hex(value))
    cores = {target.gcore(): whole} if with_gcore else {}
    cores[target.kernel_core()] = whole | {"verdict": "crash", "signal": signal.SIGQUIT}
    for core, expected in cores.items():
        if value & 1:
            process = report(core, program)
            assert process["verdict"] == expected["verdict"] and not process["warnings"]
            continue
        for args in ([core], [core, program], ["--force", core, program]):
            part = partial_report(*args)
            check_claims_nothing_false(part, expected)
            assert "echo 0x33 > /proc/self/coredump_filter" in " ".join(part["warnings"])
            assert "--force uses" not in " ".join(part["warnings"])


def test_a_static_runtime_that_cannot_be_read_is_not_called_absent(hang):
    target = hang(compile_program("cases/lock_order.c", "-static"))
    Path(f"/proc/{target.pid}/coredump_filter").write_text("0x2")
    core = target.gcore()
    assert "outside OpenMP" not in ompstack(core, status=1).stdout
    process = partial_report(core)
    assert (process["verdict"], process["findings"]) == ("unknown", [])
    assert process["summary"] == "too little of libgomp's state could be read"
