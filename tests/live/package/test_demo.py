"""`./dev demo`."""

import re

from harness import products, run, wait_until
from harness.commands import has_ended


def test_demo_shows_a_verdict_regions_and_tasks_and_ends_its_program():
    output = run(products.SOURCE / "examples/demo.sh", products.BUILD).stdout
    assert "DEADLOCK" in output
    assert "total_lock" in output
    assert re.search(r"parallel region in main\(\) at \S*hang\.c:\d+, 2 threads", output)
    assert re.search(r"parallel region in solve\(\) at \S*hang\.c:\d+,.* 3 threads", output)
    assert re.search(r"task.*hang\.c:\d+", output)

    pid = re.search(r"^\$ ompstack (\d+)$", output, re.M)[1]
    wait_until(lambda: has_ended(pid), "the example to end")
