"""Usage: count.py BUILD-DIRECTORY [FAILED-STEP...]

Adds up what .ci/run's steps left behind.  Each Check case, pytest test and linter counts once, as
does a step that has no tests of its own.  So does a step that failed though none of its tests did.
"""

import re
import sys
from pathlib import Path
from typing import Iterator
from xml.etree import ElementTree

Tally = tuple[int, int]  # passed, failed


def pytest_tallies(junit: Path) -> Iterator[Tally]:
    if junit.exists():
        for case in ElementTree.parse(junit).iter("testcase"):
            if case.find("failure") is not None or case.find("error") is not None:
                yield 0, 1
            elif case.find("skipped") is None:
                yield 1, 0


def check_tallies(build: Path) -> Iterator[Tally]:
    for log in build.glob("tests/unit/**/*.log"):
        totals = r"^\d+%: Checks: (\d+), Failures: (\d+), Errors: (\d+)$"
        for cases, failures, errors in re.findall(totals, log.read_text(errors="replace"), re.M):
            failed = int(failures) + int(errors)
            yield int(cases) - failed, failed


def linter_tallies(output: Path) -> Iterator[Tally]:
    for verdict in re.findall(r"^(PASS|FAIL): ", output.read_text(errors="replace"), re.M):
        yield (1, 0) if verdict == "PASS" else (0, 1)


def main(build: Path, failed_steps: list[str]) -> int:
    results = build / "results"
    steps = {
        "test": [*check_tallies(build), *pytest_tallies(results / "live.xml")],
        "matrix": [*pytest_tallies(results / "matrix.xml"),
                   *pytest_tallies(results / "new-gdb.xml"),
                   *pytest_tallies(results / "old-gdb.xml")],
        "lint": [*linter_tallies(results / "lint.out")],
        "sanitize": [*check_tallies(build / "sanitize"),
                     *pytest_tallies(results / "sanitize.xml")],
        "coverage": [] if "coverage" in failed_steps else [(1, 0)],
        "abi": [] if "abi" in failed_steps else [(1, 0)],
        "distcheck": [] if "distcheck" in failed_steps else [(1, 0)],
    }
    for step in failed_steps:
        steps.setdefault(step, [])

    total_passed = total_failed = 0
    for step, tallies in steps.items():
        passed = sum(tally[0] for tally in tallies)
        failed = sum(tally[1] for tally in tallies)
        if failed == 0 and (step in failed_steps or passed == 0):
            failed = 1
        print(f"{step:10} passed {passed:5}  failed {failed:5}")
        total_passed += passed
        total_failed += failed
    print(f"{total_passed} passed, {total_failed} failed")
    return 1 if total_failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
