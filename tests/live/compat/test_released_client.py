"""A client that was built against release 1.0 runs on today's libompd."""

from collections import defaultdict

import pytest
import released

from harness import products, run

TODAY = {"LD_LIBRARY_PATH": products.LIBOMPD.parent, "LD_BIND_NOW": 1}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return released.library_to_link(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="module")
def client(library):
    tree, program = released.sources(), library.with_name("client")
    run("gcc", f"-I{tree}/include", tree / "docs/list-teams.c",
        products.PROGRAMS / "compat/client.c", "-Wl,--wrap=ompd_process_initialize", library,
        "-ldw", "-o", program)
    return program


def test_every_released_function_is_there_in_its_version(library):
    names = released.exports()
    assert {"ompd_initialize", "gompd_get_wait", "gompd_set_event"} <= set(names)
    source = f"extern void {', '.join(f'{name}(void)' for name in names)};\n"
    source += f"void (*all[])(void) = {{{', '.join(names)}}};\nint main(void) {{ return 0; }}\n"
    run("gcc", "-x", "c", "-", "-x", "none", library, "-o", library.with_name("all"), input=source)
    assert run(library.with_name("all"), env=TODAY).stderr == ""


def parse(text):
    records = defaultdict(list)
    for name, *members in map(str.split, text.strip().splitlines()):
        records[name].append({key: int(value) for key, value in (m.split("=") for m in members)})
    return records


@pytest.mark.parametrize("agent", [released.agent, lambda: products.AGENT],
                         ids=["released agent", "today's agent"])
def test_its_structs_are_filled_and_not_overrun(start, client, agent):
    target = released.start_scene(start, agent())
    main = target.pid
    (worker,) = set(target.threads()) - {main}
    answers, teams = run(client, target.pid, env=TODAY).stdout.split("\n\n")
    assert teams == f"level 1: team of 2\n  thread 0 is LWP {main}\n  thread 1 is LWP {worker}\n"

    # The numbers are the release's enumerators.
    got = parse(answers)
    assert got["runtime"] == [{"has_agent": 1}]
    assert got["agent"][0]["version"] >= 1 and got["agent"][0]["locks_full"] == 0
    assert got["entry"] == [{"construct": 1, "body_argument": 0}]
    assert sorted(got["thread"], key=lambda thread: thread["thread_num"]) == [
        {"lwp": main, "role": 1, "thread_num": 0, "place": -1},
        {"lwp": worker, "role": 2, "thread_num": 1, "place": -1}]
    assert got["region"][-1] == {"level": 1, "team_size": 2, "requested_size": 2, "primary": main}
    assert got["pool"] == [{"owner": main, "workers": 1, "lost_in_fork": 0}]
    assert got["loop"] == [{"schedule": 2, "chunk": 3, "first": 10, "next": 16, "end": 100}] * 2
    assert {(wait["lwp"], wait["kind"], wait["holder"]) for wait in got["wait"]} == {
        (main, 13, worker), (worker, 13, main)}
    assert {(lock["address"], lock["holder"], lock["depth"]) for lock in got["lock"]} == {
        (wait["address"], wait["holder"], 1) for wait in got["wait"]}
    queued, blocked = sorted(got["task"], key=lambda task: task["state"])
    assert [(task["kind"], task["state"]) for task in (queued, blocked)] == [(4, 3), (4, 4)]
    assert 0 < queued["creation_site"] < blocked["creation_site"]
    assert got["dependence"] == [{"predecessor": queued["id"], "is_in": 1}]
