"""Paths and names that are not text in GDB's encoding, and names that are very long."""

import os
import shutil

import pytest
from gdb_driver import QUIET, SOURCES, at, examine, frames, gdb, rows, settling, values
from harness import compile_program, products, run

UTF_8, LATIN_1 = "café", os.fsdecode(b"caf\xe9")
COMMANDS = ["omp why", "info omp threads", "info omp regions", "info omp team", "info omp tasks",
            "info omp locks", "info omp icvs", "info omp env", "omp bt", "omp print me"]


@pytest.mark.parametrize("name, locale, shown, lock, mode", [
    (UTF_8, "C", r"caf\xc3\xa9", r"gr\xc3\xb6\xc3\x9fe", "live"),
    (UTF_8, "C.UTF-8", "café", "größe", "core"),
    (LATIN_1, "C", r"caf\xe9", r"gr\xc3\xb6\xc3\x9fe", "core"),
    (LATIN_1, "C.UTF-8", r"caf\xe9", "größe", "live"),
], ids=["utf8-C", "utf8-utf8", "latin1-C", "latin1-utf8"])
def test_odd_bytes_in_every_path_and_name(start, tmp_path, name, locale, shown, lock, mode):
    home = tmp_path / name
    home.mkdir()
    source = shutil.copy(SOURCES / "awkward.c", home / f"{name}.c")
    shutil.copy(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip(), home)
    program = shutil.copy(compile_program(source, "-O0", f"-I{SOURCES}", SOURCES / "settle.c",
                                          "-lm", name="odd"), home / name)
    target = start(program, "odd-names", env=QUIET, libgomp=home)
    target.wait_until_asleep()
    out = gdb("thread 1", *COMMANDS, "omp parent", "set omp frame-filter on", "bt",
              arguments=["-p", target.pid] if mode == "live" else [program, target.gcore()],
              env={"LC_ALL": locale})
    where = at("awkward.c", "odd-lock").replace("awkward", shown)
    assert [(row["Where"], row["Waits for"]) for row in rows(out["info omp threads"])
            if row["State"] == "waiting"] == [
        (f"odd_names at {where}", f"lock {lock}, held by thread 1")] * 2
    assert f"waits for lock {lock} in" in out["omp why"] and f"({shown})" in out["omp why"]
    assert f"/{shown}/libgomp.so.1" in out["info omp env"]
    assert frames(out["omp bt"])[0] == frames(out["bt"])[1] == ("odd_names [parallel]", where)
    assert values(out["omp print me"]) == {"0": "0", "1": "1"}
    assert frames(out["omp parent"])[0][0] == "odd_names"


@pytest.mark.parametrize("name, locale", [(UTF_8, "C"), (LATIN_1, "C.UTF-8")],
                         ids=["utf8-C", "latin1-utf8"])
def test_odd_bytes_in_the_plugins_own_path(tmp_path, name, locale):
    home = tmp_path / name
    shutil.copytree(products.BUILD / "python", home / "python")
    (home / ".libs").symlink_to(products.LIBOMPD.parent)
    # A recent GDB itself cannot source such a path, so it gets a link.
    (tmp_path / "link.py").symlink_to(shutil.copy(products.GDB_SCRIPT, home))
    program = shutil.copy(compile_program("gdb/constructs.c", "-O0"), home)
    out = gdb(f"add-auto-load-safe-path {home}", "set omp agent on", "omp break task-create", "run",
              "delete", "omp step", arguments=[program], env={"LC_ALL": locale},
              script=tmp_path / "link.py")
    assert "OpenMP event task-create of the task in make_task" in out["run"]
    assert frames(out["omp step"])[0][1] == at("constructs.c", "task-body")


@pytest.mark.parametrize("flags", [(), ("-DLEVELS=14",), ("-DLEVELS=18", "-g0")], ids=" ".join)
def test_a_long_name_is_right_and_short(start, flags):
    out = examine(start, settling("long_names.cc", "-O0", *flags), "thread 1", *COMMANDS[:-1])
    assert "waits for lock lock in" in out["omp why"]
    assert max(len(out[command]) for command in COMMANDS[:-1]) < 4000
    for name in (rows(out["info omp threads"])[0]["Where"],
                 rows(out["info omp regions"])[1]["Region"], frames(out["omp bt"])[0][0],
                 frames(out["omp bt"])[1][0]):
        assert "assemble<...>" in name


def test_an_operator_keeps_its_name_when_its_templates_go():
    kind = "Matrix<std::vector<double, std::allocator<double> >, 3, Layout<true> >"
    names = [f"{kind}::operator{sign}(int) const" for sign in ("<", "<<", "<=", "->", ">>", "()")]
    assert gdb(f"python print([gompd.listings.text.short_name(n) for n in {names}])").value(0) == [
        f"Matrix<...>::operator{sign}" for sign in ("<", "<<", "<=", "->", ">>", "()")]


def test_a_frame_without_a_symbol_is_shown_as_gdb_shows_it(start):
    out = examine(start, settling("long_names.cc", "-O0", "-s"), "thread 1", "omp bt")
    assert {name for name, _ in frames(out["omp bt"])} >= {"??"}
    assert " in  (" not in out["omp bt"]
