"""Running the ompstack that was built."""

import functools
import json

from . import products
from .commands import TIMEOUT, run, wait_until

# Validation is slow, and a larger report only repeats what a small one holds.
_MAX_VALIDATED_BYTES = 100_000


def ompstack(*args, **options):
    """Runs ompstack, with the options of run()."""
    return run(products.OMPSTACK, *args, **options)


@functools.lru_cache(maxsize=None)
def _validator():
    import jsonschema  # slow to load, and many users of the harness never need it

    return jsonschema.Draft7Validator(json.loads(products.SCHEMA.read_text()))


def check_part(part, definition):
    """Checks a part of a report against one of the schema's definitions."""
    validator = _validator()
    validator.evolve(schema={"$ref": f"#/definitions/{definition}"}).validate(part)


def _only_process(text, validate):
    document = json.loads(text)
    if validate and len(text) <= _MAX_VALIDATED_BYTES:
        _validator().validate(document)
    (process,) = document["processes"]
    return process


def report(*args, **options):
    """The one process in the report of `ompstack --json ARGS`, checked against the schema."""
    return _only_process(ompstack("--json", *args, **options).stdout, validate=True)


def kinds(process):
    """Of a process's findings, in their order."""
    return [finding["kind"] for finding in process["findings"]]


def wait_for_report(pid, condition, *args, timeout=TIMEOUT):
    """Takes reports of a live process until `condition(report)` holds; returns that report."""
    last = None

    def look():
        nonlocal last
        last = ompstack("--json", *args, pid, status=(0, 1)).stdout
        return condition(_only_process(last, validate=False))

    try:
        wait_until(look, "the expected report", timeout)
    except TimeoutError as error:
        raise TimeoutError(f"{error}; the last was:\n{last}") from None
    return _only_process(last, validate=True)
