"""ICVs and control variables under varied environments, and the table in docs/icvs.md."""

import os
import re

import pytest

from harness import compile_program, products
from live.oracle import SCENES, SETTINGS, Client, LiveImage, Truth, check_library
from live.oracle.client import INCOMPLETE, LWP, OK, PARALLEL, SPACE, TASK, THREAD, UNAVAILABLE


def look(target):
    truth = Truth(target.output, target.program)
    return truth, LiveImage(truth, target.pid)


def play(start, name, settings):
    scene = SCENES[name]
    return look(start(scene.build("-O2"), name, env=scene.environment(settings)))


def load_late(start, initial, before, after):
    scene = SCENES["untouched"]
    library = scene.build("-shared", "-fPIC", name="scenes.so", traceable=False)
    loader = compile_program("oracle/late.c", "-ldl", openmp=False)
    return look(start(loader, library, scene.name, *before, "--", *after,
                      env=scene.environment(initial)))


@pytest.mark.parametrize("name", SETTINGS)
def test_settings_are_read_as_libgomp_read_them(start, name):
    check_library(*play(start, "inherited", SETTINGS[name]))


@pytest.mark.parametrize("name", ["lists", "scalars", "no-spinning"])
def test_setenv_after_start_changes_nothing(start, name):
    check_library(*play(start, "changed-environment", SETTINGS[name]))


def test_an_argument_is_no_setting(start):
    scene = SCENES["untouched"]
    check_library(*look(start(scene.build("-O2"), scene.name, "", "OMP_STACKSIZE=3M",
                              env=scene.environment({"FILLER": "x" * 100_000}))))


@pytest.mark.parametrize("initial, before, after", [
    (SETTINGS["scalars"], ["UNRELATED=1"], ["OMP_SCHEDULE=static"]),
    ({}, ["OMP_NUM_THREADS=5"], []),
    ({}, ["OMP_WAIT_POLICY=active"], []),
    ({}, [], ["OMP_WAIT_POLICY=active"]),
    ({"OMP_NUM_THREADS": "3,2"}, ["OMP_NUM_THREADS=5,4"], []),
    ({"OMP_NUM_THREADS": "3,2"}, [], ["OMP_NUM_THREADS=5,4"]),
    ({}, ["OMP_PROC_BIND=spread,close"], []),
    ({}, [], ["OMP_PROC_BIND=spread,close"]),
])
def test_memory_shows_what_a_late_libgomp_read(start, initial, before, after):
    check_library(*load_late(start, initial, before, after))


@pytest.mark.parametrize("when", ["before", "after"])
def test_what_a_late_libgomp_may_not_have_read_is_withheld(start, when):
    changes = ["OMP_STACKSIZE=9M", "OMP_NUM_THREADS=3,7", "OMP_DISPLAY_AFFINITY=true"]
    in_doubt = ["stacksize-var", "OMP_STACKSIZE", "GOMP_STACKSIZE", "nthreads-var",
                "OMP_NUM_THREADS", "display-affinity-var", "OMP_DISPLAY_AFFINITY"]
    before, after = (changes, []) if when == "before" else ([], changes)
    check_library(*load_late(start, {"OMP_NUM_THREADS": "3,2"}, before, after), optional=in_doubt)


@pytest.mark.parametrize("settings, throttled, debug", [
    ({}, 100, 0),
    ({"OMP_WAIT_POLICY": "active", "GOMP_DEBUG": "1"}, 1000, 1),
    ({"GOMP_SPINCOUNT": "7", "GOMP_DEBUG": "-1"}, 7, 0),
])
def test_libgomps_own(start, settings, throttled, debug):
    _, image = play(start, "reused", settings)
    expected = {"gomp-throttled-spin-count-var": throttled, "gomp-debug-var": debug,
                "gomp-managed-threads-var": 3, "debug-var": 0}
    with Client(image) as client:
        icvs = client.icvs()
        assert {name: client.number(client.space, icvs[name][0]) for name in expected} == {
            name: (OK, value) for name, value in expected.items()}


def test_a_list_gives_its_first_item_as_a_number(start):
    truth, image = play(start, "untouched", {"OMP_NUM_THREADS": "4,3,2"})
    with Client(image) as client:
        thread = client.thread(LWP, truth.parked[0]["lwp"])
        assert (client.number(thread, 7), client.text(thread, 7)) == ((INCOMPLETE, 4), "4,3,2")


def test_the_manual_lists_every_icv(start):
    scopes = {"address space": SPACE, "thread": THREAD, "parallel": PARALLEL, "task": TASK}
    rows = re.findall(r"^\| (\d+) \| `([a-z-]+)` \| ([a-z ]+) \|([^|]*)\|",
                      (products.SOURCE / "docs/icvs.md").read_text(), re.MULTILINE)
    with Client(play(start, "untouched", {})[1]) as client:
        icvs = client.icvs()
    assert icvs == {name: (int(number), scopes[scope]) for number, name, scope, releases in rows
                    if name in icvs or not releases.strip()}


def test_a_stack_size_that_libgomp_could_not_apply_is_the_default(start):
    _, image = play(start, "untouched", {"OMP_STACKSIZE": "8k"})
    with Client(image) as client:
        assert client.number(client.space, client.icvs()["stacksize-var"][0]) == (OK, 0)
        assert "OMP_STACKSIZE" not in client.control_variables()


@pytest.mark.parametrize("policy, places", [("close", "0,1,2"), ("master", "0,0,0"),
                                            ("false", None)])
def test_place_assignment(start, policy, places):
    cpu = min(os.sched_getaffinity(0))
    settings = {"OMP_PLACES": ",".join([f"{{{cpu}}}"] * 4), "OMP_PROC_BIND": policy}
    truth, image = play(start, "reused", settings)
    with Client(image) as client:
        icv = client.icvs()["place-assignment-var"][0]
        thread = client.thread(LWP, truth.parked[0]["lwp"])
        region = client.get(PARALLEL, "get_curr_parallel_handle", thread)
        assert client.text(region, icv) == places
        assert client.number(region, icv) == ((INCOMPLETE, 0) if places else (UNAVAILABLE, None))
