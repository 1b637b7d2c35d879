"""A lock on the heap is named through a variable that leads to it, and a guard by its caller."""

import json
import re

import pytest

from harness import compile_program, products, report, run, wait_for_report
from harness.text import marked_line

PASSIVE = {"OMP_WAIT_POLICY": "passive"}
CXX = "ompstack/heap_locks.cc"


def settle(start, source, optimisation, threads):
    target = start(compile_program(source, optimisation), env=PASSIVE)
    return target, wait_for_report(target.pid, lambda process: [
        thread["blocked"] for thread in process["threads"]] == [True] * threads)


def in_gdb(target):
    show = ("python import gompd.host, gompd.gdb.process as p; "
            "print('JSON', gompd.host.look(p.selected_process().target, 0, 0)[0])")
    output = run("gdb", "-nx", "-batch", "-p", target.pid, "-ex", f"source {products.GDB_SCRIPT}",
                 "-ex", show).stdout
    return json.JSONDecoder().raw_decode(output.partition("JSON ")[2])[0]["processes"][0]


def names(process):
    return {lock["address"]: lock["name"] or "-" for lock in process["locks"]}


def line_of(mark, source=CXX):
    return marked_line(source, mark)


def test_containers_and_pointers(start):
    target, process = settle(start, CXX, "-O0", 10)
    right = dict(re.findall(r"^LOCK (\S+) (\S+)$", target.output, re.MULTILINE))
    assert len(right) == 9 and names(process) == right

    sites = {(thread["wait"]["site"]["function"], thread["wait"]["site"]["line"])
             for thread in process["threads"] if thread["wait"]["kind"] == "lock"}
    assert [(function.partition("(")[0], line) for function, line in sites] == [
        ("move", line_of("waits"))]
    evidence = "\n".join(line for finding in process["findings"] for line in finding["evidence"])
    assert f"at heap_locks.cc:{line_of('waits')} (through sim::Guard::Guard" in evidence
    assert f"at heap_locks.cc:{line_of('waits for a mutex')}" in evidence and ".h:" not in evidence

    assert names(in_gdb(target)) == right
    assert names(report(target.kernel_core())) == right


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_fortrans_allocatables(start, optimisation):
    target, process = settle(start, "ompstack/heap_locks.f90", optimisation, 5)
    assert sorted(names(process).values()) == ["grid%cells(2,-1)%lock", "grid%locks(7)",
                                               "nested(2)", "table(9)"]
    if optimisation == "-O0":
        assert names(in_gdb(target)) == names(process)


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_guards_and_wrappers_are_given_with_their_callers(start, optimisation):
    def at(mark):
        return f"at guards.cc:{line_of(mark, 'ompstack/guards.cc')}"

    target = start(compile_program("ompstack/guards.cc", optimisation), env=PASSIVE, agent=True)
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    guarded, wrapped = sorted(process["findings"][0]["evidence"])
    assert f"in with_guards() {at('guard waits')} (through Guard::Guard" in guarded
    assert f"{at('wrapper')}, called in with_wrappers() {at('wrapper waits')}" in wrapped
    assert wrapped.endswith(f"taken in with_guards() {at('guard takes')}")
    if optimisation == "-O2":
        assert guarded.endswith(f"called in with_wrappers() {at('wrapper takes')}")
    else:
        assert sorted(in_gdb(target)["findings"][0]["evidence"]) == [guarded, wrapped]
