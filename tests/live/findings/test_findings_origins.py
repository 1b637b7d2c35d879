"""A region's body and line are known even when no thread has a frame of it."""

import pytest
from finding_check import functions

from harness import compile_program, products, wait_for_report


@pytest.mark.parametrize("name, optimization, body", [
    ("lock_order", "-O2", "main._omp_fn.0"),  # the members have tail-called out of it
    ("fork_after_parallel", "-O0", "count._omp_fn.0"),  # the only member has finished it
    ("fork_after_parallel", "-O2", "count._omp_fn.0"),
])
def test_body_without_a_frame(start, name, optimization, body):
    source = f"cases/{name}.c"
    target = start(compile_program(source, optimization))
    process = wait_for_report(target.pid, lambda each: each["verdict"] == "deadlock")
    assert body not in [frame["function"] for thread in process["threads"]
                        for frame in thread["frames"]]
    lines = (products.SOURCE / "tests/programs" / source).read_text().splitlines()
    (region,) = (each for each in process["regions"] if each["level"] == 1)
    assert region["body"]["function"] == body
    assert "pragma omp parallel" in lines[region["line"] - 1]


@pytest.mark.parametrize("agent", [False, True], ids=["plain", "agent"])
def test_a_target_region_is_no_parallel_region_and_its_pool_no_news(start, agent):
    target = start(compile_program("findings/slow.c", "-O0"), "team_within_target_region",
                   agent=agent)
    process = wait_for_report(target.pid, lambda process: 3 == sum(
        "pause" in str(functions(thread)) for thread in process["threads"]))
    assert process["findings"] == []
    bodies = max(([frame["construct"] for frame in thread["frames"] if frame["owner"]]
                  for thread in process["threads"]), key=len)
    assert bodies == ["parallel", "construct", "parallel"]
