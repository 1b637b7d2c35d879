"""The check that the cases rely on fails on a wrong answer, though a right one follows."""

import copy

import finding_check
import pytest
from finding_cases import named

(CASE,) = named("crossed_nest_locks")


@pytest.fixture(scope="module")
def hung(start_for_module):
    target = CASE.start(start_for_module, env={"OMP_WAIT_POLICY": "passive"})
    CASE.await_answer(target)
    target.wait_until_asleep()
    return target, CASE.await_answer(target)


@pytest.mark.parametrize("spoil", [
    lambda process: process.update(verdict="stalled"),
    lambda process: process.update(verdict="running", findings=[]),
    lambda process: process.update(complete=False),
    lambda process: process["findings"][0].update(kind="barrier-mismatch"),
    lambda process: process["threads"][0]["wait"].update(holder=None),
    lambda process: process["threads"][0].update(frames=[], wait={"name": None}),
], ids=["verdict", "missed", "partial", "finding", "holder", "stack"])
def test_a_wrong_answer_is_not_retried_away(hung, monkeypatch, spoil):
    target, right = hung
    wrong = copy.deepcopy(right)
    spoil(wrong)
    answers = iter([wrong, right])
    monkeypatch.setattr(finding_check, "report", lambda *args, **options: next(answers))
    with pytest.raises(AssertionError):
        CASE.await_answer(target)
