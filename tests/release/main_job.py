"""What every way of installing must give: the right report of two programs that hang."""

import json
import shlex

from harness import compile_program, products, run, wait_until
from harness.ompstack import kinds

HANG = products.SOURCE / "examples/hang.c"
# Only machine code shows who holds its locks, so the finding wait-cycle needs Capstone.
LOCK_ORDER = "cases/lock_order.c"
# Nothing may lead back to this checkout or its build.
CLEAN = {"GOMPD_BUILD": None, "MAKEFLAGS": None, "PYTHONPATH": None, "LD_LIBRARY_PATH": None}


def only_process(text):
    (process,) = json.loads(text)["processes"]
    return process


def await_deadlock(*look, **options):
    def deadlock():
        result = run(*look, "--json", "--fail-on", "deadlock", status=(0, 1, 3), **options)
        return result.returncode == 3 and only_process(result.stdout)

    return wait_until(deadlock, "the deadlock")


def check_hang(process, verdict="deadlock"):
    assert process["verdict"] == verdict
    assert {(1, 2), (2, 3)} <= {(region["level"], region["team_size"])
                                for region in process["regions"]}
    waiters = [thread for thread in process["threads"] if thread["state"] == "wait_lock"]
    assert [thread["wait"]["name"] for thread in waiters] == ["total_lock"] * 2
    for thread in waiters:
        assert ("tally", 12) in [(frame["function"], frame["line"]) for frame in thread["frames"]]


def check_run_report(path):
    """What `ompstack run --json -o PATH` wrote of HANG."""
    process = only_process(path.read_text())
    check_hang(process)
    assert [runtime["agent"] for runtime in process["runtimes"]] == [True]


def start_cycle(start, prefix):
    """LOCK_ORDER, once the ompstack under `prefix` has found its cycle."""
    target = start(compile_program(LOCK_ORDER, "-O0"), env={"OMP_WAIT_POLICY": "passive"})
    assert kinds(await_deadlock(prefix / "bin/ompstack", target.pid)) == ["wait-cycle"]
    return target


def ask_gdb_why(prefix, pid, *more, gdb="gdb"):
    return run(gdb, "-nx", "-batch", "-p", pid, "-x", prefix / "share/gompd/gompd-gdb.py",
               "-ex", "omp why", *more).stdout


def library_named_by_agent(start, prefix):
    """As GDB prints it."""
    target = start(compile_program(HANG, "-O0"),
                   env={"LD_PRELOAD": prefix / "lib/libgompd-agent.so"})
    return run("gdb", "-nx", "-batch", "-p", target.pid, "-ex",
               "print **(char ***)&ompd_dll_locations").stdout


def pkg_config(prefix, *arguments):
    return shlex.split(run("pkg-config", *arguments,
                           env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout)


def check_client(cycle, directory, *flags):
    """Builds the client of the manual, and runs it."""
    run("gcc", products.SOURCE / "docs/list-teams.c", "-o", directory / "list-teams", *flags)
    assert "team of 4" in run(directory / "list-teams", cycle.pid).stdout
