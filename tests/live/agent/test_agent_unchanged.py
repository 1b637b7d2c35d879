"""The agent never changes what a program does."""

import re
import shutil
import signal

import pytest

from harness import compile_program, products, run
from harness.compiler import llvm_runtime

SETTINGS = {"OMP_NUM_THREADS": 3, "OMP_CANCELLATION": "true", "OMP_MAX_ACTIVE_LEVELS": 2,
            "OMP_SCHEDULE": "dynamic,4", "OMP_WAIT_POLICY": "passive"}
SUM = "sum 35050\n"


def both_ways(*argv, status=0, env=None):
    """Runs a command without the agent and with it; returns the output, which must be the same."""
    env = {**SETTINGS, **(env or {})}
    plain = run(*argv, status=status, env={**env, "OMP_DEBUG": None})
    preload = ":".join(filter(None, [str(products.AGENT), str(env.get("LD_PRELOAD", ""))]))
    under = run(*argv, status=status, env={**env, "LD_PRELOAD": preload})
    assert (under.stdout, under.stderr) == (plain.stdout, plain.stderr)
    return plain.stdout


@pytest.mark.parametrize("debug", [None, "enabled", "disabled"])
def test_every_construct(debug):
    output = both_ways(compile_program("agent/constructs.c"), env={"OMP_DEBUG": debug})
    assert {"doacross 22 48", "locks 7500", "handed over 10", "many locks 100", "fibonacci 610",
            "depend 123456789", "taskloop 5830", "detach 16", "task reductions 10148", "teams 12",
            "target teams 45", "target 21", "ran after cancel 0", "errno kept 1", "fork 3",
            "exec 13"} <= set(output.splitlines())


def test_every_construct_without_task_records():
    program = compile_program("agent/constructs.c")
    assert "depend 123456789" in both_ways(program, env={"GOMPD_AGENT_TASKS": "off"})


def test_exceptions():
    program = compile_program("agent/exceptions.cc")
    assert both_ways(program) == "sum 5050, copies 10\n"
    both_ways(program, "escape", status=-signal.SIGABRT)


def test_fortran():
    assert both_ways(compile_program("agent/constructs.f90")) == "5050 200 100 T\n"


def test_another_preloaded_library_still_sees_its_calls():
    counter = compile_program("agent/counter.c", "-shared", "-fPIC", openmp=False, traceable=False)
    output = both_ways(compile_program("agent/constructs.c"), env={"LD_PRELOAD": counter})
    assert "counted 1601" in output


def test_wrappers_have_libgomps_versions_and_are_not_defaults(system_libgomp):
    def exports(library):
        listing = run("nm", "-D", "--defined-only", library).stdout
        return set(re.findall(r" T ((?:GOMP|omp)_\S+)", listing))

    wrappers = exports(products.AGENT)
    listed = (products.SOURCE / "src/agent/entries.def").read_text()
    assert wrappers == {"@".join(entry) for entry in re.findall(r'ENTRY\((\w+), "(.*?)"', listed)}
    # Not every system has GCC 13; the matrix calls this one.
    newer = {"GOMP_taskwait_depend_nowait@GOMP_5.1.1"}
    assert {name.replace("@", "@@") for name in wrappers - newer} <= exports(system_libgomp)


def test_without_openmp_nothing_of_it_can_be_found(loader):
    assert both_ways(loader, "probe") == "found 0\n"
    assert both_ways("sh", "-c", "echo one | tr a-z A-Z") == "ONE\n"


@pytest.mark.parametrize("debug", [None, "disabled"])
@pytest.mark.parametrize("steps, expected", [
    ("local:{plain} sum tails probe", SUM + "found 0\n"),
    ("lazy:{plain} sum tails", SUM),
    ("local:{plainA} local:{plainB} sum tails sum cross", SUM * 4 + "cross 6\n"),
    ("lazy:{plainA} lazy:{plainB} lazy:{plain} tails sum cross", SUM * 3 + "cross 6\n"),
    ("local:{plainA} global:{plain} local:{plainB} sum tails", SUM * 3),
    ("global:{plainA} lazy:{plainB} sum tails", SUM * 2),
    ("local:{constructor} sum", "constructor 35050\n" + SUM),
    ("lazy:{plainA} lazy:{constructorB} sum", "constructor 35050\n" + SUM * 2),
    ("local:{plainA} sum close local:{plainB} sum close " * 3, (SUM + "runtime unloaded\n") * 6),
], ids=["late", "lazy", "two", "three-lazy", "global-between", "global-first", "constructor",
        "constructor-beside-another", "unloaded"])
def test_loaded_by_dlopen(loader, modules, steps, expected, debug):
    argv = [step.format(**modules) for step in steps.split()]
    assert both_ways(loader, *argv, env={"OMP_DEBUG": debug}) == expected


@pytest.fixture(scope="module")
def linked_loader(modules):
    return compile_program("agent/loader.c", "-ldl", "-Wl,--no-as-needed", modules["constructor"],
                           openmp=False)


def test_a_linked_librarys_constructor_runs_before_the_agents(linked_loader, modules):
    output = both_ways(linked_loader, f"local:{modules['plainA']}", "sum")
    assert output == "constructor 35050\n" + SUM


def test_llvms_runtime(loader, linked_loader, modules, tmp_path):
    libomp = llvm_runtime()
    # conda puts it in libgomp's place.
    shutil.copy(libomp, tmp_path / "libgomp.so.1")
    env = {"LD_LIBRARY_PATH": tmp_path, "KMP_WARNINGS": "off"}
    assert both_ways(linked_loader, env=env) == "constructor 35050\n"
    assert both_ways(loader, f"local:{modules['plain']}", f"local:{modules['plainA']}", "sum",
                     "tails", "cross", env=env) == SUM * 2 + "cross 6\n"


def test_its_real_name_is_not_an_openmp_runtimes():
    """threadpoolctl goes by the real name of each loaded file."""
    assert products.AGENT.name == "libgompd-agent.so"
    assert products.AGENT.resolve().name == "gompd-agent.so"


@pytest.mark.parametrize("closing", [[], ["close"]], ids=["kept", "closed"])
def test_more_libraries_than_the_agent_remembers(modules, tmp_path, closing):
    """They take turns among three copies of libgomp."""
    library = compile_program("agent/many_libraries.c", "-DLIBRARY", "-shared", "-fPIC",
                              f"-Wl,-rpath,{modules['plainA'].parent}", traceable=False)
    for number in range(600):
        soname = [b"libgomp.so.1", b"libgomp-A.so", b"libgomp-B.so"][number % 3]
        (tmp_path / f"{number}.so").write_bytes(
            library.read_bytes().replace(b"libgomp.so.1", soname))
    host = compile_program("agent/many_libraries.c", "-ldl", openmp=False)
    assert both_ways(host, tmp_path, 600, *closing) == "600 regions\n"
