"""Each release of CPython, and real libraries on it."""

import pytest
from python_scenes import (ENV, PROGRAMS, ask_truth, check_finalizing, check_forked, check_frames,
                           check_gil_deadlock, check_subinterpreter, extension, line_of, play,
                           settle, wait_for_gil_deadlock)

from harness import ompstack, products, report, run, wait_for_report
from harness.commands import KEEP_STACKS, fetched
from harness.text import squeezed
from live.manual.manual_session import follow

RELEASES = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.13t", "3.14t"]
each_release = pytest.mark.parametrize("release", RELEASES)


def python_of(release):
    return fetched("python", release, "bin/python3")


def test_the_tables_are_what_the_headers_give(tmp_path):
    run(products.SOURCE / "build-aux/generate-python-layouts", "-o", tmp_path / "layouts.def",
        *map(python_of, RELEASES))
    assert (tmp_path / "layouts.def").read_text() == (
        products.SOURCE / "src/inspect/python/layouts.def").read_text()


@each_release
def test_frames_and_locks(start, release):
    target = play(start, python_of(release), "frames")
    live = settle(target)
    assert (live["python"]["version"] + ".").startswith(release.rstrip("t") + ".")
    assert live["python"]["free_threaded"] == release.endswith("t")
    truth = ask_truth(target)
    check_frames(live, truth)
    check_frames(report(target.kernel_core()), truth)


@each_release
def test_the_gil(start, release):
    check_gil_deadlock(wait_for_gil_deadlock(play(start, python_of(release), "gil_callback"), 2), 2)


@pytest.mark.parametrize("release", RELEASES[:6])
def test_states_of_the_interpreter(start, release):
    check_subinterpreter(play(start, python_of(release), "subinterpreter"))
    check_forked(play(start, python_of(release), "forked"))
    check_finalizing(play(start, python_of(release), "finalizing"))


@pytest.mark.parametrize("library, row", [("sklearn", "_binning._map_col_to_bins [parallel]"),
                                          ("lightgbm", "fit lightgbm/sklearn.py:")])
def test_a_forked_pool(start, library, row):
    script = PROGRAMS / "fork_pool.py"
    target = start(fetched("sklearn", "bin/python"), script, library,
                   env={**ENV, "OMP_NUM_THREADS": 2, **KEEP_STACKS})
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    assert process["findings"][0]["kind"] == "fork-after-parallel"
    line = line_of("hangs in the child", script)
    assert process["summary"].endswith(f", in score_fold at fork_pool.py:{line}")
    text = squeezed(ompstack(target.pid).stdout)
    assert row in text and f"score_fold fork_pool.py:{line} ... " in text


def test_the_manuals_page(tmp_path):
    follow(products.SOURCE / "docs/python-programs.md", tmp_path, [fetched("sklearn", "bin")])


def test_the_pool_of_numpy_is_labelled(start):
    script = ("import ctypes, numpy, os, signal, sys; ctypes.CDLL(sys.argv[1]); "
              "print('READY', os.getpid(), flush=True); signal.pause()")
    target = start(fetched("sklearn", "bin/python"), "-c", script, extension(),
                   env={"OPENBLAS_NUM_THREADS": 2})
    assert [thread["helper"] for thread in report(target.pid)["threads"]] == [None, "OpenBLAS"]
