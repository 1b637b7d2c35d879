"""Reports that release 1.0 stored open whole."""

import json

import jsonschema
import pytest
import released

from harness import ompstack, products
from harness.text import squeezed

REPORTS = released.stored_reports()
PROCESSES = [process for text in REPORTS.values() for process in json.loads(text)["processes"]]


def losses(new, old, path=""):
    """Where `new` is not `old` with, at most, more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from losses(new.get(key, "(absent)"), value, f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(new) == len(old):
        for index, value in enumerate(old):
            yield from losses(new[index], value, f"{path}[{index}]")
    elif new != old or isinstance(new, bool) != isinstance(old, bool):
        yield f"{path} was {old!r} and is {new!r}"


def merge(text, *options):
    """A partial report stays partial, and nothing else is complained of."""
    whole = all(process["complete"] for process in json.loads(text)["processes"])
    result = ompstack("merge", *options, "-", input=text, status=0 if whole else 1)
    assert result.stderr == ""
    return result.stdout


@pytest.mark.parametrize("name", REPORTS)
def test_every_value_is_kept_and_the_verdict_is_shown(name):
    old = json.loads(REPORTS[name])
    assert list(losses(json.loads(merge(REPORTS[name], "--json")), old)) == []
    text = squeezed(merge(REPORTS[name], "--full"))
    for process in old["processes"]:
        assert process["verdict"].upper() in text
        for finding in process["findings"]:
            # A message that is the summary too stands once, in the summary's form.
            message = finding["message"][1:-1]
            for sentence in (f"[{finding['kind']}]", message, *finding["evidence"]):
                assert squeezed(sentence) in text


def test_all_of_them_together_in_every_format():
    text = json.dumps({"format": 1, "processes": PROCESSES})
    assert merge(text).startswith(f"{len(PROCESSES)} processes")
    assert merge(text, "--dot").startswith("digraph")
    assert list(losses(json.loads(merge(text, "--json"))["processes"], PROCESSES)) == []


def test_a_stored_verdict_is_kept_where_the_facts_say_otherwise():
    document = json.loads(REPORTS["lock_order-agent"])
    document["processes"][0].update(verdict="running", summary="as stored", findings=[])
    assert list(losses(json.loads(merge(json.dumps(document), "--json")), document)) == []
    assert "RUNNING: as stored" in merge(json.dumps(document))


def test_they_have_too_few_facts_to_be_diagnosed_again_and_say_so():
    text = json.dumps({"format": 1, "processes": PROCESSES})
    for new, old in zip(json.loads(merge(text, "--json", "--diagnose"))["processes"], PROCESSES):
        if old["threads"]:
            assert "keeps its stored verdict" in new["warnings"].pop()
        assert list(losses(new, old)) == []


def test_the_schema_still_admits_them():
    validator = jsonschema.Draft7Validator(json.loads(products.SCHEMA.read_text()))
    for name in ("job", "tasks-and-loops", "lock_order-agent", "core-throw_in_task", "samples"):
        validator.validate(json.loads(REPORTS[name]))


def test_they_cover_what_the_release_could_say():
    def values(items, key):
        return {item[key] for item in items if item}

    def every(key):
        return [item for process in PROCESSES for item in process[key]]

    assert values(PROCESSES, "verdict") == {
        "deadlock", "stalled", "running", "idle", "crash", "unknown"}
    assert len(values(every("findings"), "kind")) == 16
    assert len(values([thread["wait"] for thread in every("threads")], "kind")) == 15
    assert values(every("tasks"), "state") == {
        "running", "suspended", "queued", "blocked", "detached"}
    assert values([thread["loop"] for thread in every("threads")], "schedule") == {
        "static", "dynamic", "guided", "sections"}
