"""However libgomp got into the program, and whatever the C library is."""

import shutil
import sys

import pytest
from finding_cases import named

from harness import compile_program, ompstack, products, report, run, wait_for_report
from live.matrix.platforms import fetched, installed, on_glibc, stripped, unstripped
from live.oracle import SCENES, SETTINGS, CoreImage, LiveImage, Truth, check_library, check_report

SCENE = SCENES["nested"]
NAMESAKES = products.PROGRAMS / "matrix/namesakes.c"
LLVM_RUNTIME = "libomp.so.5"


def check(target):
    target.wait_until_asleep()
    truth = Truth(target.output, target.program)
    check_library(truth, LiveImage(truth, target.pid))
    check_report(truth, report(target.pid))
    core = target.kernel_core()
    check_library(truth, CoreImage(truth, core))
    check_report(truth, report(core))


def play(start, program, **options):
    return start(program, SCENE.name, env=SCENE.environment(SETTINGS["scalars"]), **options)


def refusal(target):
    return ompstack(target.pid, status=2).stderr


@pytest.mark.parametrize("version, major", [("2.17", 7), ("2.17", 12), ("2.28", 8), ("2.28", 16)])
def test_old_glibc(start, version, major):
    target = play(start, SCENE.build(*on_glibc(version)), libgomp=stripped(major))
    assert f"glibc/{version}/lib64/libpthread.so.0" in target.output
    check(target)


@pytest.mark.parametrize("version", ["2.17", "2.28"])
@pytest.mark.parametrize("case", named("lock_order", "fork_after_parallel"), ids=str)
def test_hang_on_old_glibc(start, version, case):
    program = compile_program(case.source, *on_glibc(version))
    case.await_answer(start(program, libgomp=stripped(8)))


def test_a_stripped_libpthread_is_refused(start, tmp_path):
    old = fetched("glibc", "2.28", "lib64", "libpthread.so.0")
    run("strip", "--strip-all", "-o", tmp_path / old.name, old)
    program = compile_program("cases/lock_order.c", *on_glibc("2.28"))
    target = start(program, libgomp=stripped(8), env={"LD_PRELOAD": tmp_path / old.name})
    assert "libpthread's symbol table" in refusal(target)


def test_musl_is_refused(start):
    program = compile_program("cases/healthy_idle_pool.c", products.PROGRAMS / "matrix/for_musl.c",
                              "-rdynamic", "-Wl,--allow-shlib-undefined",
                              compiler=installed("musl-gcc"))
    assert "not glibc (musl" in refusal(start(program, libgomp=stripped(7)))


STATIC = {"static": ["-static"], "static-pie": ["-static-pie"], "libgomp.a": ["-l:libgomp.a"]}


@pytest.mark.parametrize("link", STATIC)
def test_static_link(start, link):
    target = play(start, SCENE.build(NAMESAKES, *STATIC[link]))
    assert "libgomp.so" not in target.output
    check(target)


@pytest.mark.parametrize("link", STATIC)
@pytest.mark.parametrize("case", named("barrier_skipped", "lock_order", "barrier_in_critical"),
                         ids=str)
def test_hang_in_a_static_link(start, link, case):
    program = compile_program(case.source, NAMESAKES, *STATIC[link])
    case.await_answer(start(program, *case.args, env={"OMP_NUM_THREADS": 4}))


def test_a_stripped_static_link_is_refused(start):
    target = start(compile_program("cases/lock_order.c", "-static", "-s"))
    assert "keep its symbols" in refusal(target)


@pytest.mark.parametrize("libgomp", [stripped, unstripped])
def test_the_programs_namesakes_are_not_taken_for_libgomps(start, libgomp):
    check(play(start, SCENE.build(NAMESAKES, "-rdynamic"), libgomp=libgomp(13)))


def test_a_wheels_library_loaded_late(start, tmp_path):
    """The name that auditwheel gives it, in a library that is loaded by dlopen."""
    name = "libgomp-a34b3233.so.1"
    shutil.copy(stripped(9) / "libgomp.so.1", tmp_path / name)
    library = shutil.copy(SCENE.build("-shared", "-fPIC", traceable=False), tmp_path / "scenes.so")
    run(installed("patchelf"), "--set-soname", name, tmp_path / name)
    run("patchelf", "--replace-needed", "libgomp.so.1", name, library)
    run("patchelf", "--set-rpath", "$ORIGIN", library)
    loader = compile_program("oracle/late.c", "-ldl", openmp=False)
    target = start(loader, library, SCENE.name, env=SCENE.environment())
    assert name in target.output
    check(target)


def test_beside_llvms_runtime(start):
    target = play(start, SCENE.build("-Wl,--no-as-needed", "-lgomp", f"-l:{LLVM_RUNTIME}"))
    truth = Truth(target.output, target.program)
    check_library(truth, LiveImage(truth, target.pid))
    assert {runtime["kind"] for runtime in report(target.pid)["runtimes"]} == {"libgomp", "other"}


def test_two_releases_at_once(start, tmp_path):
    other = shutil.copy(stripped(8) / "libgomp.so.1", tmp_path / "libgomp-other.so.1")
    run(installed("patchelf"), "--set-soname", other.name, other)
    program = compile_program("cases/lock_order.c", "-Wl,--no-as-needed", "-lgomp", other,
                              f"-Wl,-rpath,{tmp_path}")
    process = wait_for_report(start(program, libgomp=stripped(15)).pid,
                              lambda process: process["verdict"] == "deadlock")
    majors = {runtime["id"]: runtime["gcc_major"] for runtime in process["runtimes"]}
    assert sorted(majors.values()) == [8, 15]
    assert [majors[region["runtime"]] for region in process["regions"] if region["level"]] == [15]


def kernel():
    return compile_program("matrix/kernel.c", "-shared", "-fPIC", name="kernel.so")


def test_in_a_namespace_of_its_own(start):
    target = start(compile_program("matrix/separate.c", "-ldl", openmp=False), kernel())
    wait_for_report(target.pid, lambda process: [thread["state"] for thread in process["threads"]]
                    == ["work_serial", "idle", "idle"])


def test_python_forks_after_using_openmp(start):
    target = start(sys.executable, products.PROGRAMS / "matrix/fork_in_python.py", kernel())
    target.wait_until_asleep()
    target.send()
    child = int(target.wait_for_output(r"^CHILD (\d+)$")[1])
    process = wait_for_report(child, lambda process: process["verdict"] == "deadlock")
    assert "fork-after-parallel" in [finding["kind"] for finding in process["findings"]]
