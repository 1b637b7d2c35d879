"""Where a layout comes from, and what happens when it is not one that gompd knows."""

import re
import shutil
import struct

import pytest

from harness import compile_program, ompstack, products, report, run
from live.matrix.platforms import MAJORS, fetched, installed, stripped, unstripped
from live.oracle import SCENES, LiveImage, Truth, check_library, check_report

QUERY = products.SOURCE / "src/libompd/query"
GENERATOR = products.SOURCE / "build-aux/generate-layouts"
DT_VERDEFNUM = 0x6FFFFFFD


def play(start, libgomp, *flags, name="nested"):
    scene = SCENES[name]
    target = start(scene.build("-O2", *flags), name, env=scene.environment(), libgomp=libgomp)
    target.wait_until_asleep()
    return target, Truth(target.output, target.program)


def generate(directory, builds):
    output = directory / "layouts.def"
    run(GENERATOR, "-o", output,
        *(f"{major}={unstripped(name) / 'libgomp.so.1'}" for major, name in builds.items()))
    return output.read_text()


def describe(directory, build, **changes):
    """Link flags that make a program export the gompd_query_ symbols for a build of libgomp.

    `changes` maps a field to what is added to its offset, or to None to leave it out.
    """
    listed = (QUERY / "fields.def").read_text()
    types = dict(re.findall(r"^TYPE\((\w+), (\w+)\)", listed, re.M))
    members = {field: f"{types[holder]}_{member}" for field, holder, member
               in re.findall(r"^FIELD\((\w+), (\w+), (\w+),", listed, re.M)}
    names = types | members
    rows = re.findall(r"AT\((\w+), (\d+), (\d+)", generate(directory, {12: build}))
    # A set, since the size of gomp_task.icv and of gomp_task_icv are one symbol.
    symbols = set()
    for field, offset, size in rows:
        change = changes.get(field, 0)
        if change is not None:
            symbols.add(f"size_{names[field]} = {size}")
        if change is not None and field in members:
            symbols.add(f"address_{names[field]} = {int(offset) + change}")
    source = directory / "description.c"
    source.write_text("".join(f"const unsigned long long gompd_query_{symbol};\n"
                              for symbol in symbols))
    return source, "-rdynamic"


def test_the_tables_are_what_the_generator_writes(tmp_path):
    builds = {major: major for major in MAJORS}
    assert generate(tmp_path, builds) == (QUERY / "layouts.def").read_text()


def test_the_mocks_structs_are_what_its_script_records():
    mock = products.SOURCE / "tests/unit/libompd/mock"
    installed("pahole")
    recorded = run(mock / "record-structs", fetched("debug")).stdout
    assert recorded == (mock / "structs.def").read_text()


def test_the_generator_adds_a_release(tmp_path):
    before = shutil.copy(QUERY / "layouts.def", tmp_path / "layouts.def").read_text()
    after = generate(tmp_path, {MAJORS.stop: "altered"})
    assert after.startswith(f"{before}\nLAYOUT({MAJORS.stop}, {MAJORS.stop},")


def test_the_generator_needs_dwarf(tmp_path):
    result = run(GENERATOR, "-o", tmp_path / "out", f"12={stripped(12)}/libgomp.so.1", status=1)
    assert "with DWARF" in result.stderr and not (tmp_path / "out").exists()


def test_an_altered_layout_is_refused_without_types(start):
    target, _ = play(start, stripped("altered"))
    message = ompstack(target.pid, status=2).stderr
    assert "a layout that gompd does not know" in message and "debug information" in message


@pytest.mark.parametrize("name", ["nested", "tasks", "idle"])
def test_an_altered_layout_is_read_with_types(start, name):
    target, truth = play(start, unstripped("altered"), name=name)
    check_report(truth, report(target.pid))
    check_report(truth, report(target.kernel_core()))


def test_types_may_be_in_a_separate_file(start, tmp_path):
    run("objcopy", "--only-keep-debug", unstripped("altered") / "libgomp.so.1", tmp_path / "debug")
    run("objcopy", f"--add-gnu-debuglink={tmp_path}/debug", stripped("altered") / "libgomp.so.1",
        tmp_path / "libgomp.so.1")
    target, truth = play(start, tmp_path)
    check_report(truth, report(target.pid))


@pytest.mark.parametrize("name", ["nested", "tasks"])
def test_an_altered_layout_is_read_with_symbols(start, tmp_path, name):
    target, truth = play(start, stripped("altered"), *describe(tmp_path, "altered"), name=name)
    check_library(truth, LiveImage(truth, target.pid))


@pytest.mark.parametrize("changes, evidence", [
    ({"STATE_TEAM_ID": 4}, "omp_get_thread_num disagrees"),
    ({"TASK_FINAL_TASK": -1}, "omp_in_final disagrees"),
    ({"TEAM_NTHREADS": 4}, "omp_get_num_threads disagrees"),
    ({"TEAM_IMPLICIT_TASK": -8}, "a running team disagrees"),
    ({"TASK_KIND": None}, "do not describe gomp_task.kind"),
    ({"TASK_KIND": 1 << 32}, "do not describe gomp_task.kind"),
])
def test_a_wrong_description_is_refused(start, tmp_path, changes, evidence):
    target, _ = play(start, stripped("altered"), *describe(tmp_path, "altered", **changes))
    assert evidence in ompstack(target.pid, status=2).stderr


def test_part_of_a_description_that_agrees_with_the_tables_will_do(start, tmp_path):
    target, truth = play(start, stripped(12), *describe(tmp_path, 12, NEST_LOCK=None))
    check_library(truth, LiveImage(truth, target.pid))


def test_a_newer_release_is_read_with_a_warning(start, tmp_path):
    """A release adds symbol versions.  The dynamic linker does not go by their count."""
    newest = stripped(MAJORS[-1]) / "libgomp.so.1"
    count = int(re.search(r"VERDEFNUM\) +(\d+)", run("readelf", "-d", newest).stdout)[1])
    (tmp_path / newest.name).write_bytes(newest.read_bytes().replace(
        struct.pack("<QQ", DT_VERDEFNUM, count), struct.pack("<QQ", DT_VERDEFNUM, count + 1)))
    target, truth = play(start, tmp_path)
    check_library(truth, LiveImage(truth, target.pid), optional=["_OPENMP"])
    process = report(target.pid, status=(0, 1))
    assert process["runtimes"][0]["gcc_major"] is None
    assert "newer than any that gompd knows" in " ".join(process["warnings"])


def test_a_release_before_7_is_refused(start, tmp_path):
    """GCC 5's libgomp is made of 7's by hiding what 6 added."""
    library = (stripped(7) / "libgomp.so.1").read_bytes()
    for name in b"GOMP_taskloop\0", b"GOMP_target_ext\0":
        library = library.replace(name, name.lower())
    (tmp_path / "libgomp.so.1").write_bytes(library)
    target = start(compile_program("cases/lock_order.c"), libgomp=tmp_path)
    assert "older than GCC 7" in ompstack(target.pid, status=2).stderr
