"""The oracle on other architectures, all read by this machine's build."""

import pytest

from harness import report
from live.matrix.platforms import DECODED, EMULATED, I686_COMPILER, I686_FLAGS, stripped
from live.oracle import SCENES, SETTINGS, CoreImage, LiveImage, Truth, check_library, check_report

PLAYS = [("nested", None), ("tasks", None), ("pthreads", None), ("idle", None),
         ("inherited", "lists"), ("inherited", "scalars"), ("inherited", "newer")]


def excuse_withheld_threads(process, truth):
    """Which thread a suspended task is on can take decoding calls.  None is no wrong answer."""
    tasks = {task["id"]: task for task in process["tasks"]}
    threads = {thread["lwp"]: thread for thread in process["threads"]}
    for recorded in truth.parked:
        task = tasks[threads[recorded["lwp"]]["task"]]
        while recorded := truth.parent(recorded):
            task = tasks[task["parent"]]
            if task["kind"] == "explicit" and task["thread"] is None:
                task["thread"] = recorded["lwp"]


def check_library_on_core(start, arch, name, settings, *flags, libgomp=None, optional=()):
    scene = SCENES[name]
    program = scene.build("-O2", *flags, compiler=arch.compiler, traceable=False)
    output, core = arch.run_to_core(start, program, name, libgomp=libgomp,
                                    env=scene.environment(SETTINGS.get(settings)))
    truth = Truth(output, program)
    check_library(truth, CoreImage(truth, core, arch.sysroot), optional)
    return truth, core, program


def check_core(start, arch, *args, **options):
    truth, core, program = check_library_on_core(start, arch, *args, **options)
    process = report("--sysroot", arch.sysroot, core, program)
    if arch.name not in DECODED:
        excuse_withheld_threads(process, truth)
    check_report(truth, process)
    return process["runtimes"][0]


@pytest.mark.parametrize("name, settings", PLAYS)
@pytest.mark.parametrize("arch", EMULATED)
def test_emulated_core(start, arch, name, settings):
    check_core(start, EMULATED[arch], name, settings)


@pytest.mark.parametrize("arch", EMULATED)
def test_static_core(start, arch):
    check_core(start, EMULATED[arch], "nested", None, "-static")


@pytest.mark.parametrize("name", ["nested", "tasks"])
def test_gcc_16_on_aarch64(start, name):
    runtime = check_core(start, EMULATED["aarch64"], name, None, libgomp=stripped("aarch64-16"))
    assert runtime["gcc_major"] == 16


@pytest.mark.parametrize("name", ["nested", "tasks"])
def test_debians_newest_on_ppc64le(start, name):
    assert check_core(start, EMULATED["ppc64le"].on("sid"), name, None)["gcc_major"] != 12


def test_an_unoptimized_libgomp_on_aarch64(start):
    """Debian builds its newer ones for cross-compiling so."""
    hidden = ["num-procs-var", "ompd-num-procs-var", "gomp-spin-count-var", "GOMP_SPINCOUNT",
              "OMP_NUM_THREADS"]
    check_library_on_core(start, EMULATED["aarch64"].on("trixie"), "nested", None, optional=hidden)


@pytest.mark.parametrize("name, settings", PLAYS)
def test_i686_live_and_core(start, name, settings):
    scene = SCENES[name]
    program = scene.build("-O2", *I686_FLAGS, compiler=I686_COMPILER, traceable=False)
    target = start(program, name, env=scene.environment(SETTINGS.get(settings)))
    target.wait_until_asleep()
    truth = Truth(target.output, program)
    check_library(truth, LiveImage(truth, target.pid))
    check_report(truth, report(target.pid))
    core = target.kernel_core()
    check_library(truth, CoreImage(truth, core))
    check_report(truth, report(core))
