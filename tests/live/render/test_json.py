"""The JSON report: its schema, and that nothing is lost when it is read back."""

import json

import jsonschema
import pytest

from harness import ompstack, products, report
from harness.text import squeezed
from scenes import STORED, draw, holds, play, stored

SCENES = [("idle", 3), ("mismatch", 3), ("nested", 2), ("serialized", 3), ("loop", 2),
          ("huge-loop", 2), ("tasks", 3), ("lock", 3), ("names", 2)]
MPI_WAIT_KEYS = ["call", "peer", "local_peer", "tag", "communicator", "communicator_id", "root",
                 "sequence", "requests_known", "polling", "lasted_ms"]


def closed_schema():
    """The schema, but with every key required that always applies, and no other allowed."""
    schema = json.loads(products.SCHEMA.read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    for part in (schema, *schema["definitions"].values()):
        if "properties" in part:
            part.update(required=list(part["properties"]), additionalProperties=False)
    schema["required"].remove("job")
    wait = schema["definitions"]["wait"]
    wait["required"] = [key for key in wait["required"] if key not in MPI_WAIT_KEYS]
    wait["dependencies"] = {key: MPI_WAIT_KEYS for key in MPI_WAIT_KEYS}
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize("agent", [False, True], ids=["plain", "agent"])
@pytest.mark.parametrize("scene, size", SCENES)
def test_a_report_read_back_is_the_same_in_every_format(start, tmp_path, scene, size, agent):
    target = play(start, scene, size, agent=agent)
    saved = tmp_path / "report.json"
    ompstack("--json", "-o", saved, target.pid)
    closed_schema().validate(json.loads(saved.read_text()))
    assert ompstack("merge", "--json", saved).stdout == saved.read_text()
    for options in ([], ["--full"], ["--dot"]):
        assert ompstack("merge", *options, saved).stdout == ompstack(*options, target.pid).stdout


def test_an_unsigned_bound_is_a_number_of_64_bits(start):
    thread = report(play(start, "huge-loop", 2, agent=True).pid)["threads"][0]
    assert (thread["loop"]["next"], thread["loop"]["end"]) == (2**64 - 149, 2**64 - 101)


def test_a_stored_report_of_format_1_still_opens():
    """format-1.json stands for the reports that users keep: never write it again."""
    old = json.loads(STORED.read_text())
    jsonschema.validate(old, json.loads(products.SCHEMA.read_text()))
    assert holds(json.loads(ompstack("merge", "--json", STORED).stdout), old)
    text = squeezed(ompstack("merge", STORED).stdout)
    for fact in ("5 processes, in 5 states: 1 crash, 2 deadlock, 1 running, 1 idle",
                 "thread 1 waiting for lock cells[1].lock, held by thread 2",
                 "1 detached task in main() at detach_unfulfilled.c:26, waiting for its event",
                 "thread 3 crashed with SIGSEGV", "2 of 50 iterations handed out",
                 "in MPI_Barrier, called from main at ranks.c:30"):
        assert fact in text


def test_a_report_with_only_the_required_keys_opens():
    definitions = json.loads(products.SCHEMA.read_text())["definitions"]
    parts = {"findings": "finding", "runtimes": "runtime", "threads": "thread", "wait": "wait",
             "regions": "region", "tasks": "task", "frames": "frame"}

    def pare(value, part):
        if isinstance(value, list):
            return [pare(item, part) for item in value]
        if not isinstance(value, dict) or not part:
            return value
        return {key: pare(value[key], parts.get(key)) for key in definitions[part]["required"]}

    text = squeezed(draw(pare(stored("lock_order"), "process")))
    assert "DEADLOCK [wait-cycle]" in text
    assert "thread 1 waiting for cells[1].lock, held by thread 2" in text


def test_what_a_later_release_adds_is_passed_over():
    process = stored("lock_order", novelty={"a": [1, {"b": "]}"}]})
    process["threads"][0]["novelty"] = 1
    process["findings"][0].update(kind="new-kind", message="Something new.")
    assert "[other] Something new." in draw(process)


def test_items_that_a_script_has_dropped_are_not_mistaken_for_others():
    process = stored("detach_unfulfilled")
    process["tasks"] = [task for task in process["tasks"] if task["kind"] == "explicit"]
    (merged,) = json.loads(draw(process, options=["--json"]))["processes"]
    states = {task["id"]: task["state"] for task in merged["tasks"]}
    (dependence,) = merged["dependences"]
    assert states[dependence["task"]] == "blocked"
    assert states[dependence["predecessor"]] == "detached"
    assert {thread["task"] for thread in merged["threads"]} == {None}
