"""Every case gets its answer, live, from a core, and from the stored report of either."""

import pytest
from finding_cases import CASES
from finding_check import diagnose_afresh, essentials

from harness import report


@pytest.mark.parametrize("case", CASES, ids=str)
def test_live_and_core_agree(start, case):
    target = case.start(start)
    live = case.await_answer(target)
    assert diagnose_afresh(live) == live
    if not case.in_core:
        return
    # GDB is slow to start, so the scenes that hang for good are left to the kernel.
    by_kernel = case.args and live["verdict"] == "deadlock"
    core = report(target.kernel_core() if by_kernel else target.gcore(), target.program)
    case.verify(core)
    assert diagnose_afresh(core) == core
    if case.verdict == "deadlock" and all(thread["blocked"] for thread in live["threads"]):
        assert essentials(core) == essentials(live)
    if case.ends_when_told:
        target.send()
        assert target.wait() == 0
