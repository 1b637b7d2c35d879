"""Which files the plugin loads, and from where."""

import shutil

import pytest
from gdb_driver import QUIET, debug, examine, gdb, rows, settling
from harness import compile_program, products, run
from harness.compiler import with_another_build_id

LIBRARY = "python print(gompd.gdb.runtime().library.path)"
OURS = str(products.LIBOMPD.resolve())


def naming(*paths, settings=()):
    out = debug(compile_program("gdb/names_library.c", "-O0"), *settings, "break named",
                f"run {' '.join(map(str, paths))}", "info omp threads", LIBRARY)
    assert rows(out["info omp threads"])[0]["State"] == "serial"
    return out


@pytest.fixture
def stranger(tmp_path):
    built = compile_program("gdb/names_library.c", "-DLIBRARY", "-shared", "-fPIC", traceable=False)
    (tmp_path / "lib").mkdir()
    return shutil.copy(built, tmp_path / "lib/libompd.so")


def test_a_library_outside_the_safe_path_is_not_loaded(stranger, tmp_path):
    (tmp_path / "safe").mkdir()
    (tmp_path / "safe/link.so").symlink_to(stranger)
    out = naming(stranger, tmp_path / "safe/link.so", tmp_path / "safe/../lib/libompd.so",
                 "lib/libompd.so", "libompd.so", settings=[
                     f"cd {tmp_path}", f"set auto-load safe-path {tmp_path}/safe:{tmp_path}/li"])
    assert "WAS LOADED" not in out.text
    assert out.text.count(f'"add-auto-load-safe-path {stranger}"') == 1
    assert out[LIBRARY] == OURS


@pytest.mark.parametrize("safe", ["{}", "{}/l*", "/"])
def test_a_library_on_the_safe_path_is_used(tmp_path, safe):
    (tmp_path / "lib").mkdir()
    other = shutil.copy(products.LIBOMPD, tmp_path / "lib/libompd.so")
    out = naming(tmp_path / "missing.so", other,
                 settings=[f"set auto-load safe-path {safe.format(tmp_path)}"])
    assert out[LIBRARY] == str(other)
    assert "warning" not in out["info omp threads"]


def test_an_allowed_library_that_is_not_gompds_is_passed_over(stranger):
    out = naming(stranger, settings=[f"add-auto-load-safe-path {stranger}"])
    assert "WAS LOADED" in out.text and "has no ompd_initialize" in out["info omp threads"]
    assert out[LIBRARY] == OURS


def test_our_own_library_needs_no_permission():
    out = naming(products.LIBOMPD)
    assert "warning" not in out["info omp threads"]
    assert out[LIBRARY] == OURS


def test_a_moved_installation(tmp_path):
    run("make", "-C", products.BUILD, "install", f"DESTDIR={tmp_path}/stage", "prefix=/opt/gompd",
        "exec_prefix=/opt/gompd", "libdir=/opt/gompd/lib64", env={"MAKEFLAGS": None})
    home = (tmp_path / "stage/opt/gompd").rename(tmp_path / "moved")
    script = tmp_path / "link.py"
    script.symlink_to(home / "share/gompd/gompd-gdb.py")
    out = debug(settling("crowd.c"), f"source {script}", "break settled", "run 3", "omp why",
                "info omp locks", LIBRARY, agent=True, script=script)
    assert out[LIBRARY].startswith(f"{home}/lib64/libompd.so")
    assert "with the agent" in out["omp why"] and "warning" not in out["omp why"]
    assert [row["Holder"] for row in rows(out["info omp locks"])] == ["1"]

    home = home.rename(tmp_path / "with space")
    (home / "lib64/gompd/libgompd-inspect.so").write_text("damaged")
    out = gdb("set omp agent on", "break settled", "run 2", "info omp threads", "omp why",
              arguments=[settling("crowd.c")], script=home / "share/gompd/gompd-gdb.py")
    assert "because of its space or colon" in out["set omp agent on"]
    assert len(rows(out["info omp threads"])) == 3
    assert "cannot be loaded" in out["omp why"]


def test_two_copies_of_libgomp(start, tmp_path):
    program = shutil.copy(compile_program("cases/two_libgomp_copies.c"), tmp_path)
    out = gdb("info omp threads", "info omp regions", "info omp env", "omp thread 2", "omp bt",
              "omp why", arguments=["-p", start(program, env=QUIET).pid])
    copy = "libgomp-0123abcd.so.1"
    assert sorted((row["Runtime"], row["Num"], row["Level"])
                  for row in rows(out["info omp threads"])) == [(copy, n, "1") for n in "012"]
    assert [(row["Runtime"], row["Threads"]) for row in rows(out["info omp regions"])
            if row["Level"] == "1"] == [(copy, "3")]
    assert out["info omp env"].count("_OPENMP=") == 2
    assert "number 2 of 3" in out["omp bt"] and " main (" in out["omp bt"]
    assert "multiple-runtimes" in out["omp why"]


def test_a_core_whose_libgomp_differs_or_is_missing(start, tmp_path):
    original = run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()
    libgomp = shutil.copy(original, tmp_path / "libgomp.so.1")
    target = start(settling("crowd.c"), 2, env=QUIET, libgomp=tmp_path)
    arguments = [target.program, target.kernel_core()]
    libgomp.write_bytes(with_another_build_id(libgomp))
    # A newer GDB notices by itself, and then does not read the file.
    assert '"set sysroot"' in gdb("info omp threads", arguments=arguments)[0]
    libgomp.unlink()
    assert f"GDB has not read {libgomp}" in gdb("info omp threads", arguments=arguments)[0]


def test_a_stripped_static_link(start):
    out = examine(start, settling("crowd.c", "-static", "-s"), "info omp threads", args=[2])
    assert "statically" in out[0]
