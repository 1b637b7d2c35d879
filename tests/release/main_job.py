"""What every way of installing must give: the right report of two programs that hang."""

import json

from harness import products, run, wait_until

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
