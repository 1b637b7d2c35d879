"""A region's body and line are known even when no thread has a frame of it."""

import pytest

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
