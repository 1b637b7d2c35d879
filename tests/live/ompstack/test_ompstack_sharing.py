"""What is read from a file serves every process that has loaded it, and no other."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import compile_program, ompstack, products, run, wait_until
from ompstack_support import INLINED, split, system_calls, waiting_frames

BUILD_IDS = ["-Wl,--build-id", "-Wl,--build-id=none"]


def frames_of(*targets):
    """The waiting frames of each target, from one ompstack that looks at them all."""
    processes = json.loads(ompstack("--json", *(target.pid for target in targets)).stdout)
    by_pid = {process["pid"]: process for process in processes["processes"]}
    return [waiting_frames(by_pid[target.pid]) for target in targets]


def test_debug_information_is_read_once(hang, tmp_path):
    targets = [hang(compile_program("ompstack/levels.c", "-gsplit-dwarf")) for _ in range(3)]
    assert frames_of(*targets) == [INLINED] * 3
    calls = system_calls(tmp_path, *(target.pid for target in targets))
    assert calls.count('.dwo"') == system_calls(tmp_path, targets[0].pid).count('.dwo"') > 0


def test_unused_file_is_let_go(hang, levels, tmp_path):
    rare = compile_program("ompstack/levels.c", "-gsplit-dwarf")
    targets = [hang(program) for program in (rare, *[levels] * 10, rare)]
    assert frames_of(*targets) == [INLINED] * len(targets)
    calls = system_calls(tmp_path, *(target.pid for target in targets))
    assert calls.count('.dwo"') == 2 * system_calls(tmp_path, targets[0].pid).count('.dwo"') > 0


@pytest.mark.parametrize("flag", BUILD_IDS)
def test_two_builds_at_one_path(hang, tmp_path, flag):
    targets = []
    for name in ("older_one", "newer_one"):
        built = compile_program("ompstack/levels.c", flag, f"-Dinnermost={name}")
        targets.append(hang(shutil.copy(built, tmp_path)))
        (tmp_path / built.name).unlink()
    assert [frames[1][0] for frames in frames_of(*targets)] == ["older_one", "newer_one"]


def test_debug_file_that_only_one_process_leads_to(hang, levels, tmp_path):
    stripped, _ = split(levels, tmp_path / "with")
    os.link(stripped, tmp_path / stripped.name)
    without, with_file = frames_of(hang(tmp_path / stripped.name), hang(stripped))
    assert (without[0], with_file) == ((None, None), INLINED)


def test_library_written_over_between_two_looks(start, tmp_path):
    def plugin(name):
        built = compile_program("ompstack/plugin.c", "-shared", "-fPIC", "-O0", f"-DNAME={name}")
        return shutil.copy(built, tmp_path / "plugin.so")

    library = plugin("older_one")
    target = start(products.OMPSTACK, "run", "--json", "-o", tmp_path / "report", "--",
                   compile_program("ompstack/reloader.c"), library, "newer_one")
    wait_until(lambda: str(library) in Path(f"/proc/{target.process.pid}/maps").read_text(),
               "ompstack to read the library")
    target.send()
    target.wait_for_output("^unloaded")
    plugin("newer_one")
    target.send()
    target.wait()
    (process,) = json.loads((tmp_path / "report").read_text())["processes"]
    assert process["verdict"] == "deadlock"
    assert waiting_frames(process)[0][0] == "newer_one._omp_fn.0"


def test_more_libraries_than_open_files(hang, levels, tmp_path):
    built = compile_program("ompstack/plugin.c", "-shared", "-fPIC", "-DNAME=unused")
    stripped, debug = split(built, tmp_path)
    run("xz", debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", stripped)
    copies = [str(shutil.copy(stripped, tmp_path / f"{i}.so")) for i in range(64)]
    target = hang(levels, env={"LD_PRELOAD": ":".join(copies)})
    result = run("prlimit", "--nofile=32", products.OMPSTACK, "--json", target.pid)
    (process,) = json.loads(result.stdout)["processes"]
    assert (process["warnings"], waiting_frames(process)) == ([], INLINED)
