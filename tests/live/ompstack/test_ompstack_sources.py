"""One program gives one answer: live or from a core, and wherever its files are."""

import json
import os
import shutil

import pytest

from harness import compile_program, products, report, run
from harness.compiler import with_another_build_id
from ompstack_support import functions, libgomp_copy, refusal, unprivileged, unshare


def assert_levels(process):
    """What levels.c does."""
    assert process["complete"]
    assert sorted((region["level"], region["team_size"]) for region in process["regions"]) == (
        [(0, 1), (1, 2)] + [(2, 2)] * 2 + [(3, 2)] * 4)
    assert sorted((thread["thread_num"], thread["state"]) for thread in process["threads"]) == (
        [(0, "work_parallel")] * 4 + [(1, "wait_lock")] * 4)
    assert [task["state"] for task in process["tasks"]].count("queued") == 12
    lwps = {thread["lwp"] for thread in process["threads"]}
    assert {lwp for region in process["regions"] for lwp in region["members"]} == lwps
    assert not any(thread["frames_cut"] for thread in process["threads"])


def assert_named(process):
    assert {thread["wait"]["name"] for thread in process["threads"]
            if thread["state"] == "wait_lock"} == {"gate"}
    assert all("innermost" in functions(thread) for thread in process["threads"])


def answer(process):
    """Without what only a live process, or only a dead one, can tell."""
    left_out = ("name", "cpus", "stack")
    threads = [{key: value for key, value in thread.items() if key not in left_out}
               for thread in process["threads"]]
    keys = ("pid", "program", "rank", "complete", "runtimes", "regions", "tasks")
    return {key: process[key] for key in keys} | {"threads": threads}


def test_same_answer_from_the_process_and_both_cores(hang, levels):
    target = hang(levels, env={"OMPI_COMM_WORLD_RANK": 3})
    live = report(target.pid)
    assert_levels(live)
    assert_named(live)
    assert live["rank"] == 3
    target.wait_until_asleep()
    from_gcore = report(target.gcore())
    assert answer(from_gcore) == answer(live)
    assert (from_gcore["verdict"], from_gcore["signal"]) == (live["verdict"], None)
    target.wait_until_asleep()
    assert answer(report(target.kernel_core(), levels)) == answer(live)


def test_thread_id_stands_for_its_process(hung):
    assert report(hung.threads()[-1])["pid"] == hung.pid


@pytest.mark.parametrize("privileged", [True, False])
def test_files_replaced_under_a_live_process(hang, levels, tmp_path, privileged):
    library = libgomp_copy(tmp_path)
    program = shutil.copy(levels, tmp_path)
    prefix = [] if privileged else unprivileged()
    target = hang(*prefix, program, libgomp=tmp_path)
    library.unlink()
    os.unlink(program)
    shutil.copy(compile_program("ompstack/levels.c", "-O0"), program)
    process = report_as(prefix, target.pid)
    assert_levels(process)
    assert_named(process)
    assert process["runtimes"][0]["path"] == str(library)
    assert privileged or str(library) in process["warnings"][0]


def report_as(prefix, pid):
    (process,) = json.loads(run(*prefix, products.OMPSTACK, "--json", pid).stdout)["processes"]
    return process


def test_mount_and_pid_namespaces(hang, levels, tmp_path):
    inside, outside = tmp_path / "inside", tmp_path / "outside"
    libgomp_copy(inside)
    shutil.copy(levels, inside)
    outside.mkdir()
    shutil.copy(compile_program("ompstack/levels.c", "-O0"), outside)
    shutil.copy(levels, outside / "libgomp.so.1")
    script = 'mount --bind "$1" "$2" && LD_LIBRARY_PATH=$2 exec "$2/levels"'
    target = hang(*unshare("--mount", "--pid", "--fork"), "sh", "-c", script, "sh", inside, outside)
    process = report(target.pid)
    assert_levels(process)
    assert_named(process)
    assert [thread["lwp"] for thread in process["threads"]] == target.threads()
    target.wait_until_asleep()
    assert_levels(report("--sysroot", inside, target.gcore()))


def test_chroot(hang, levels, tmp_path):
    for word in run("ldd", levels).stdout.split():
        if word.startswith("/"):
            (tmp_path / word[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(word, tmp_path / word[1:])
    shutil.copy(levels, tmp_path)
    process = report(hang(*unshare(), f"--root={tmp_path}", "/levels").pid)
    assert_levels(process)
    assert_named(process)


def test_core_whose_libgomp_is_missing_or_differs(hang, levels, tmp_path):
    library = libgomp_copy(tmp_path / "lib")
    core = hang(levels, libgomp=library.parent).kernel_core()
    kept = tmp_path / "root" / library.relative_to("/")
    kept.parent.mkdir(parents=True)
    library.rename(kept)
    line = refusal(core)
    assert f"{library}, which the core needs, is missing" in line and "--sysroot" in line

    library.write_bytes(with_another_build_id(kept))
    assert f"{library} on disk does not match" in refusal(core)
    assert_levels(report("--sysroot", tmp_path / "root", core))
    assert_levels(report("--sysroot", kept.parent, core))


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_core_whose_program_was_rebuilt(hang, tmp_path, flag):
    original = compile_program("ompstack/levels.c", flag)
    rebuilt = compile_program("ompstack/levels.c", flag, "-O1")
    program = shutil.copy(original, tmp_path)
    core = hang(program).kernel_core()
    shutil.copy(rebuilt, program)

    process = report(core, status=1)
    assert f"{program} on disk does not match" in " ".join(process["warnings"])
    assert {name for thread in process["threads"] for name in functions(thread)} == {None}
    assert len(process["regions"]) == 8
    assert f"{rebuilt} does not match the program" in refusal(core, rebuilt)
    assert "cannot open" in refusal(core, tmp_path / "absent")
    assert_named(report(core, original))


def test_core_with_a_missing_library_that_no_stack_needs(hang, levels, tmp_path):
    extra = shutil.copy(compile_program("ompstack/loader.c", "-shared", "-fPIC"), tmp_path)
    core = hang(levels, env={"LD_PRELOAD": extra}).kernel_core()
    os.unlink(extra)
    process = report(core)
    assert_levels(process)
    assert str(extra) in process["warnings"][0]


def test_core_of_a_program_started_through_the_loader(hang, levels, tmp_path):
    program = shutil.copy(levels, tmp_path)
    core = hang("/lib64/ld-linux-x86-64.so.2", program).kernel_core()
    os.unlink(program)
    assert_named(report(core, levels))
