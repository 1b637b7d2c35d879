"""The GDB commands on each release of libgomp, and on other ways of getting one."""

import shutil

import pytest

from harness import compile_program, products, run
from live.gdb.gdb_driver import ACTORS, examine, frames, rows, select, settling, values
from live.matrix.platforms import I686_COMPILER, I686_FLAGS, MAJORS, installed, stripped, unstripped

NESTED = {"OMP_NESTED": "true"}  # before GCC 11, a limit on levels does not turn nesting on


def check_scene(start, program=None, **options):
    """Returns the first line of `info omp env`."""
    out = examine(start, program or settling("scene.c", "-O0"), ACTORS, "info omp threads",
                  "info omp tasks", "info omp env", "omp why", select(5), "omp bt", "info omp loop",
                  select(1), "omp print me", env=NESTED, **options)
    table = {int(row["Id"]): row for row in rows(out["info omp threads"])}
    assert [(table[id]["Num"], table[id]["Level"], table[id]["Waits for"].partition(",")[0])
            for id in out.value(ACTORS)[:6]] == [
        ("0", "2", "the end of the region (1 of 2 arrived)"), ("1", "1", "lock cells[1].lock"),
        ("2", "1", "critical(report)"), ("0", "2", ""), ("1", "2", ""), ("1", "2", "")]
    assert "6 tasks in make_tasks" in out["info omp tasks"]
    assert "(slots[2])" in out["info omp tasks"]
    assert "RUNNING" in out["omp why"]
    assert [name for name, _ in frames(out["omp bt"])][-5:] == [
        "pair_in_loop [parallel]", "pair_in_loop", "solve [parallel]", "solve", "main"]
    assert "22 (26 iterations" in out["info omp loop"]
    assert values(out["omp print me"]) == {number: number for number in "0123"}
    return out["info omp env"].splitlines()[0]


@pytest.mark.parametrize("major", MAJORS)
def test_stripped(start, major):
    heading = check_scene(start, libgomp=stripped(major), agent=major % 2 == 1,
                          mode="gcore" if major % 3 == 0 else "attach")
    assert heading.startswith(f"libgomp {major} ") and "layout from table" in heading


@pytest.mark.parametrize("name", [7, 16, "altered"])
def test_gdbs_types_give_the_layout(start, name):
    assert "layout from types" in check_scene(start, libgomp=unstripped(name))


def test_types_in_a_separate_file(start, tmp_path):
    run("objcopy", "--only-keep-debug", unstripped("altered") / "libgomp.so.1", tmp_path / "debug")
    run("objcopy", f"--add-gnu-debuglink={tmp_path}/debug", stripped("altered") / "libgomp.so.1",
        tmp_path / "libgomp.so.1")
    assert "layout from types" in check_scene(start, libgomp=tmp_path)


def test_an_altered_layout_is_refused_without_types(start):
    out = examine(start, settling("crowd.c"), "info omp threads", args=[2],
                  libgomp=stripped("altered"))
    assert "a layout that gompd does not know" in out[0]


def test_i686(start):
    check_scene(start, compile_program(
        "gdb/scene.c", "-O0", products.PROGRAMS / "gdb/settle.c", *I686_FLAGS,
        products.SOURCE / "examples/allow_ptrace.c", compiler=I686_COMPILER, traceable=False))


def test_two_releases_at_once(start, tmp_path):
    other = shutil.copy(stripped(8) / "libgomp.so.1", tmp_path / "libgomp-other.so.1")
    run(installed("patchelf"), "--set-soname", other.name, other)
    program = settling("scene.c", "-O0", "-Wl,--no-as-needed", "-lgomp", other,
                       f"-Wl,-rpath,{tmp_path}")
    assert check_scene(start, program, libgomp=stripped(15)).startswith("libgomp 15 ")


def test_llvms_runtime_is_refused(start):
    program = compile_program("gdb/settle.c", compile_program("gdb/crowd.c", "-c", traceable=False),
                              "-l:libomp.so.5", openmp=False)
    assert "LLVM's" in examine(start, program, "info omp threads", args=[2])[0]
