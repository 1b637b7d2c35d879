"""Cores that are cut off or scribbled on at random."""

from fuzz import damage_cores
from harness import ompstack, products


def test_damaged_cores():
    outcomes = damage_cores.try_damage(count=120, seed=1)
    assert {outcome.status for outcome in outcomes} == {0, 1, 2}
    assert [outcome for outcome in outcomes if outcome.is_wrong()] == []


def test_inputs_of_the_fuzzer():
    inputs = list((products.SOURCE / "tests/fuzz/corpus/core").iterdir())
    assert inputs
    for path in inputs:
        ompstack("--force", path, status=(0, 1, 2))
