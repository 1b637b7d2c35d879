"""Stacks, source lines and the names of variables, from wherever the debug information is."""

import http.server
import shutil
import threading

import pytest

from harness import Unavailable, compile_program, ompstack, report, run
from harness.compiler import build_id
from harness.text import marked_line
from ompstack_support import INLINED, functions, need, split, team, waiting_frames

C_NAMES = ["cells[1].lock", "grid[2][3]", "once", "local[1].lock", "*locks[4]", "registry.guard",
           "registry.mutex"]


def awaited(process):
    return [thread["wait"]["name"] for thread in team(process)[1:]]


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-gdwarf-2", "-gsplit-dwarf", "-flto", "-gz"])
def test_c_variables(hang, flags):
    assert awaited(report(hang(compile_program("ompstack/variables.c", flags)).pid)) == C_NAMES


def test_c_variables_in_a_core(hang):
    assert awaited(report(hang(compile_program("ompstack/variables.c")).kernel_core())) == C_NAMES


def test_cxx_variables(hang):
    process = report(hang(compile_program("ompstack/variables.cc")).pid)
    assert awaited(process) == ["blocks[2].inherited", "shared", "blocks[1].mutex"]


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_fortran_variables(hang, flags):
    process = report(hang(compile_program("ompstack/variables.f90", flags)).pid)
    assert awaited(process) == ["cells(2)%lock", "grid(-1,4)", "shared_lock"]


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-no-pie", "-static", "-gsplit-dwarf",
                                   "-fno-asynchronous-unwind-tables"])
def test_inlined_frames(hang, flags):
    process = report(hang(compile_program("ompstack/levels.c", flags)).pid)
    assert waiting_frames(process) == INLINED
    assert not any(thread["frames_cut"] for thread in process["threads"])
    assert {task["line"] for task in process["tasks"] if task["state"] == "queued"} == {
        marked_line("ompstack/levels.c", "line: task")}


@pytest.mark.parametrize("name", ["ld-calc", "libpthread_test"])
def test_program_named_like_a_system_library(hang, levels, tmp_path, name):
    assert waiting_frames(report(hang(shutil.copy(levels, tmp_path / name)).pid)) == INLINED


@pytest.mark.parametrize("flag", ["-g", "-g0"])
def test_long_name_is_whole(hang, flag):
    program = compile_program("ompstack/long_name.cc", "-O0", flag)
    assert max(map(len, run("nm", program).stdout.split())) > 511
    target = hang(program)
    for source in (lambda: target.pid, target.kernel_core):
        process = report(source())
        (region,) = [region for region in process["regions"] if region["level"] == 1]
        bodies = [name for thread in team(process) for name in functions(thread)
                  if "_omp_fn" in name]
        assert len(bodies) == 2
        for name in (region["function"], *bodies):
            assert "simulation::assemble_system<0, 1, 2, " in name


def test_hard_stacks(hang):
    program = compile_program("ompstack/stacks.c", "-O0")
    target = hang(program, env={"OMP_STACKSIZE": "2M"})
    for source in (lambda: target.pid, target.kernel_core):
        threads = team(report(source(), status=(0, 1)))
        assert [functions(thread) for thread in threads[1:]] == [
            ["rest", "park", "handler", "in_handler", "main._omp_fn.0"],
            ["rest", "park", "large_frame", "main._omp_fn.0"],
            ["rest", "park", *["recurse"] * 300, "main._omp_fn.0"],
            ["rest", "park", "without_table"]]
        assert [thread["frames_cut"] for thread in threads] == [False] * 4 + [True]


def test_call_through_null(start):
    program = compile_program("ompstack/stacks.c", "-O0")
    target = start(program, "crash", ready=False, dumps_core=True, env={"OMP_STACKSIZE": "2M"})
    process = report(target.kernel_core(), status=(0, 1))
    assert (process["verdict"], process["fault_address"]) == ("crash", "0x0")
    assert ["call_nowhere", "main._omp_fn.0"] in map(functions, process["threads"])


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_debug_link(hang, tmp_path, flag):
    stripped, debug = split(compile_program("ompstack/levels.c", flag), tmp_path)
    target = hang(stripped)
    assert waiting_frames(report(target.pid)) == INLINED

    _, other = split(compile_program("ompstack/levels.c", flag, "-O0"), tmp_path / "other")
    shutil.copy(other, debug)
    assert waiting_frames(report(target.pid))[0] == (None, None)


def test_debug_dir(hang, levels, tmp_path):
    stripped, debug = split(levels, tmp_path)
    identity = build_id(levels)
    directory = tmp_path / "debug/.build-id" / identity[:2]
    directory.mkdir(parents=True)
    debug.rename(directory / f"{identity[2:]}.debug")
    target = hang(stripped)
    assert waiting_frames(report(target.pid))[0] == (None, None)
    assert waiting_frames(report("--debug-dir", tmp_path / "debug", target.pid)) == INLINED


def test_debug_information_shared_by_dwz(hang, levels, tmp_path):
    need("dwz")
    programs = [shutil.copy(levels, tmp_path / name) for name in ("one", "two")]
    run("dwz", "-m", tmp_path / "common", *programs)
    assert waiting_frames(report(hang(programs[0]).pid)) == INLINED


def test_compressed_symbol_table(hang, levels, tmp_path):
    stripped, debug = split(levels, tmp_path)
    run("strip", "--strip-debug", debug)
    run("xz", debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", stripped)
    assert waiting_frames(report(hang(stripped).pid))[0] == ("innermost", None)


@pytest.fixture
def server(tmp_path):
    """A debuginfod server on the loopback interface, which serves the files under `served`."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *args):
            super().__init__(*args, directory=tmp_path / "served")

        def log_request(self, *args):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        thread = threading.Thread(target=running.serve_forever, args=(0.01,))
        thread.start()
        yield f"http://127.0.0.1:{running.server_port}", requests
        running.shutdown()
        thread.join()


def test_debuginfod_only_on_request(hang, levels, server, tmp_path):
    url, requests = server
    stripped, debug = split(levels, tmp_path)
    directory = tmp_path / "served/buildid" / build_id(levels)
    directory.mkdir(parents=True)
    debug.rename(directory / "debuginfo")
    env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "*"}
    target = hang(stripped)

    ompstack(target.pid, env=env)
    ompstack(hang(stripped).kernel_core(), env=env)
    assert requests == []
    process = report("--debuginfod", target.pid, env=env)
    if any("libdebuginfod" in warning for warning in process["warnings"]):
        raise Unavailable(" ".join(process["warnings"]))
    assert waiting_frames(process) == INLINED
