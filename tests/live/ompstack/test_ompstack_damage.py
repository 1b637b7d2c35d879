"""Cores that are cut off or scribbled on."""

import json

import pytest

from fuzz import damage_cores
from harness import ompstack, products
from ompstack_support import refusal


def cut(core, fraction, directory):
    contents = core.read_bytes()
    (directory / "cut").write_bytes(contents[:int(len(contents) * fraction)])
    return directory / "cut"


@pytest.mark.parametrize("fraction", [0.0001, 0.002, 0.1, 0.5, 0.99])
def test_cut_off_kernel_core(kernel_core, tmp_path, fraction):
    result = ompstack("--json", cut(kernel_core, fraction, tmp_path), status=(1, 2))
    said = result.stderr or " ".join(json.loads(result.stdout)["processes"][0]["warnings"])
    assert "cut off" in said and "ulimit -c" in said


def test_cut_off_gcore(hung, tmp_path):
    assert "is cut off: it has" in refusal(cut(hung.gcore(), 0.5, tmp_path))


def test_damaged_cores():
    outcomes = damage_cores.try_damage(count=120, seed=1)
    assert {outcome.status for outcome in outcomes} == {0, 1, 2}
    assert [outcome for outcome in outcomes if outcome.is_wrong()] == []


def test_inputs_of_the_fuzzer():
    inputs = list((products.SOURCE / "tests/fuzz/corpus/core").iterdir())
    assert inputs
    for path in inputs:
        ompstack("--force", path, status=(0, 1, 2))
