"""Python's frames, on the system's Python.  The matrix has the other releases."""

import json
import re

import pytest
from python_scenes import (ENV, PROGRAMS, SCENES, SYSTEM_PYTHON, CallGraph, ask_truth, by_name,
                           check_finalizing, check_forked, check_frames, check_subinterpreter,
                           extension, line_of, look_at_busy_loop, play, settle, waiting_for)

from fuzz import damage_python
from harness import compile_program, ompstack, report, wait_for_report
from harness.text import squeezed


@pytest.fixture(scope="module")
def scene(start_for_module):
    target = play(start_for_module, SYSTEM_PYTHON, "frames")
    target.process_report = settle(target)
    target.truth = ask_truth(target)
    return target


@pytest.fixture(scope="module")
def core(scene):
    return scene.gcore()


def draw(*processes, options=()):
    document = json.dumps({"format": 1, "processes": processes})
    return ompstack("merge", *options, "-", input=document).stdout


def rows_of(text, heading):
    """The stack under the line that has `heading`, with single spaces."""
    rows = re.search(rf"(?m)^  (?=\S).*{heading}.*\n(?: {{8,}}.*\n)*((?:      .*\n)+)", text)[1]
    return [squeezed(row) for row in rows.splitlines()]


def test_live(scene):
    check_frames(scene.process_report, scene.truth)


def test_core(scene, core):
    check_frames(report(core), scene.truth)


def test_stored(scene):
    (stored,) = json.loads(draw(scene.process_report, options=["--json"]))["processes"]
    assert stored == scene.process_report


def test_text(scene):
    def alone(*names):
        threads = [thread for thread in scene.process_report["threads"]
                   if thread["region"] or thread["python_name"] in names]
        return {**scene.process_report, "threads": threads}

    text = draw(alone("generated", "cython", "RLock"))
    assert "_PyEval" not in text and "ffi" not in text and "could not be read" not in text
    assert rows_of(text, "threads 1,2 .*waiting for a threading.Lock") == [
        f"block scenes.py:{line_of('blocks')}",
        "on_each_worker extension.c:20 (thread 0)",
        f"frames scenes.py:{line_of('starts the region')}",
        f"<module> scenes.py:{line_of('runs the scene')}"]
    assert rows_of(text, '"generated"')[-2:] == [
        f"through_generated_code scenes.py:{line_of('calls generated code')}",
        "... 3 more frames in threading"]
    assert [row.split()[0] for row in rows_of(text, '"cython"')[2:7]] == [
        "extension._fill", "extension.Tree.build", "extension.Tree.__init__", "extension.load_data",
        "extension._map_to_bins"]
    assert f"waiting for a threading.RLock, held by LWP {scene.pid}" in text

    assert "_bootstrap_inner" in draw(alone("RLock"), options=["--full"])
    both = rows_of(draw(alone(), options=["--runtime-frames"]), "threads 1,2")
    after_block = both[both.index(f"block scenes.py:{line_of('blocks')}") + 1]
    assert after_block.startswith("_PyEval_EvalFrameDefault")


@pytest.mark.parametrize("script, rows", [
    ("/home/me/job.py", ["transform pkg/.../bins.py:1", "... 2 more frames in pkg and joblib",
                         "fit pkg/model.py:1", "wrapper pkg/base.py:1", "work job.py:1"]),
    # With no code of the user's, a package's is the program.
    ("/env/lib/python3.12/site-packages/job.py",
     ["transform pkg/.../bins.py:1", "step pkg/model.py:1", "run joblib/parallel.py:1",
      "fit pkg/model.py:1", "wrapper pkg/base.py:1", "work job.py:1"])])
def test_frames_that_are_not_the_users_are_folded(scene, script, rows):
    library = "/env/lib/python3.12"
    calls = [("transform", "pkg/trees/bins.py"), ("step", "pkg/model.py"),
             ("run", "joblib/parallel.py"), ("fit", "pkg/model.py"), ("wrapper", "pkg/base.py")]
    stack = [*((name, f"{library}/site-packages/{path}") for name, path in calls), ("work", script),
             ("run", f"{library}/multiprocessing/pool.py"), ("_run_code", "<frozen runpy>")]
    thread = {**by_name(scene.process_report)["Lock"], "python_frames": [
        {"function": name, "file": path, "line": 1, "frame": None} for name, path in stack]}
    text = draw({**scene.process_report, "threads": [thread], "findings": []})
    assert rows_of(text, '"Lock"') == [*rows, "... 2 more frames in multiprocessing and runpy"]


def test_a_thread_without_native_frames(scene):
    thread = {**by_name(scene.process_report)["MainThread"], "frames": []}
    text = draw({**scene.process_report, "threads": [thread], "findings": []})
    assert f"frames scenes.py:{line_of('starts the region')}" in rows_of(text, '"MainThread"')


def test_ranks_that_run_one_function_are_alike(scene):
    def rank(number):
        thread = {**by_name(scene.process_report)["MainThread"], "frames": [], "wait": None,
                  "blocked": False, "on_cpu": True, "python_frames": [
                      {"function": "work", "file": "job.py", "line": 1 + number, "frame": None}]}
        return {**scene.process_report, "rank": number, "threads": [thread], "findings": []}

    assert "2 similar processes" in draw(rank(0), rank(1))


def test_threads_and_ranks_group_by_their_lines(start):
    target = play(start, SYSTEM_PYTHON, "spread")
    process = wait_for_report(target.pid, lambda process: waiting_for(process, "barrier")
                              and len(waiting_for(process, "python-lock")) == 3)
    text = draw(process)
    assert f"work scenes.py:{line_of('first place')}" in rows_of(text, "threads 1,2")
    assert f"work scenes.py:{line_of('second place')}" in rows_of(text, "thread 3")

    ranks = [json.loads(json.dumps({**process, "rank": rank})) for rank in range(3)]
    by_name(ranks[2])["MainThread"]["python_frames"][0]["line"] += 1
    text = draw(*ranks)
    assert re.search(r"(?m)^=* ?ranks 0,1\b", text) and re.search(r"(?m)^=* ?rank 2\b", text)


@pytest.mark.parametrize("name, check", [("subinterpreter", check_subinterpreter),
                                         ("forked", check_forked),
                                         ("finalizing", check_finalizing)])
def test_states_of_the_interpreter(start, name, check):
    check(play(start, SYSTEM_PYTHON, name))


@pytest.mark.unsanitized
def test_a_busy_loop(start):
    assert any(look_at_busy_loop(start, SYSTEM_PYTHON, 20))
    graph = CallGraph()
    outer = [("loop", line_of("calls delegate", graph.SOURCE)),
             ("<module>", line_of("calls loop", graph.SOURCE))]
    assert graph.allows(outer) and not graph.allows([("leaf", graph.lines["leaf"][1]), *outer])


def test_run_names_the_test_that_hung(tmp_path):
    suite = PROGRAMS / "hanging_suite.py"
    text = ompstack("run", "--", SYSTEM_PYTHON, "-m", "pytest", "-p", "no:cacheprovider", suite,
                    env={**ENV, "EXTENSION": extension(), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1},
                    cwd=tmp_path, status=124).stderr
    test_line = f"test_that_hangs at hanging_suite.py:{line_of('''the test's line''', suite)}"
    inner_line = f"train at hanging_suite.py:{line_of('hangs', suite)}"
    assert f"different barriers, in {inner_line}, under {test_line}" in squeezed(text)
    assert re.search(r"test_that_hangs +hanging_suite.py:\d+\n +\.\.\. \d\d more frames in _pytest",
                     text)
    assert len(text.splitlines()) < 45


def test_a_crash_has_its_python_line(tmp_path):
    text = ompstack("run", "--", SYSTEM_PYTHON, "-S", SCENES, extension(), "crash", env=ENV,
                    cwd=tmp_path, status=(139, -11)).stderr
    assert re.search(rf"CRASH: .* in crash at extension.c:\d+, called in crash at "
                     rf"scenes.py:{line_of('crashes')}", squeezed(text))


def test_a_workers_crash_has_a_python_line_under_generated_code(tmp_path):
    text = ompstack("run", "--", SYSTEM_PYTHON, "-S", SCENES, extension(),
                    "crash_under_generated_code", env=ENV, cwd=tmp_path, status=(139, -11)).stderr
    headline = squeezed(text).partition("CRASH: ")[2].partition("[crash-in-region]")[0]
    assert f"scenes.py:{line_of('starts the crashing region')}" in headline


def test_a_child_is_not_at_the_line_that_forked_it(start):
    target = play(start, SYSTEM_PYTHON, "forked_by_multiprocessing")
    parent = wait_for_report(target.pid, lambda process: "looks stuck" in process["summary"])
    child = report(parent["descendants"][0]["pid"])
    assert ", in run at process.py:" in child["summary"]
    assert child["findings"][0]["message"].endswith(
        f"The fork was in forked_by_multiprocessing at scenes.py:{line_of('forks')}.")
    text = squeezed(ompstack("--children", target.pid).stdout)
    assert text.index("DEADLOCK") < text.index("IDLE") and "OpenMP is not why" not in text


@pytest.mark.parametrize("version, reason", [(0x036300f0, "newer than gompd"),
                                             (0x030d00f0, "not laid out"), (0, "older than 3.9")])
def test_an_unknown_python_gives_native_frames_and_a_sentence(start, version, reason):
    target = start(compile_program("python/impostor.c"), version, env=ENV)
    process = report(target.pid)
    (sentence,) = process["warnings"]
    assert reason in sentence and process["complete"]
    assert process["threads"][0]["frames"] and not process["threads"][0]["python_frames"]


def test_damaged_structures(scene, core):
    outcomes = damage_python.try_damage(scene, core, count=20, seed=1)
    assert [outcome for outcome in outcomes if outcome.is_wrong()] == []
