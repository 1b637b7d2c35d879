"""Includes point down, and each module declares its functions in its own header."""

import graphlib
import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

from harness import products

# The folders of src/, bottom up.  Those on one line do not include each other.  A folder that is
# not listed counts as the listed one that contains it; only circles are refused among those.
TOOLS = """
    util
    host
    report
    report/json
    diagnose/graph
    diagnose/rules
    diagnose/text
    diagnose/job
    diagnose
    profile
    render/common
    render/text render/dot render/profile
    render
    inspect/snapshot
    inspect/flow
    inspect/frames
    inspect/holders
    inspect/libc
    inspect/mpi inspect/python
    inspect/limits
    inspect/capture
    inspect/crash inspect/watch
    inspect
    inspect/sampling
    target
    debugger
    ompstack/common
    ompstack/run ompstack/slurm
    ompstack/profile
    ompstack
"""
LIBOMPD = """
    libompd/query
    libompd/query/arch
    libompd/agent
    libompd/runtime
    libompd/icv
    libompd/api
"""
AGENT = """
    agent
"""

# Trees that may use less than all that is beneath them.
ONLY = {
    "diagnose": ("diagnose", "report", "util"),
    "profile": ("profile", "diagnose/text", "report", "util"),
    "target": ("target", "host", "report/origin.h", "util"),
}

# libompd, the agent and the tools are linked apart, and share only these descriptions of data.
SHARED = {
    "agent/records.h": "libompd",
    "agent/events.def": "libompd",
    "libompd/query/agent-fields.def": "agent",
    "report/mpi_abi.h": "agent",
    "report/mpi_calls.def": "agent",
    "report/mpi_calls.h": "agent",
    "util/hash.h": "agent",
    "agent/mpi/records.h": "inspect/mpi",
    "agent/mpi/fields.def": "inspect/mpi",
    "agent/crash/notice.h": "ompstack/run",
    "agent/crash/parked.h": "target",
}


def read_tree(root):
    """The text of each C file, without its comments, by its path under `root`."""
    return {str(path.relative_to(root)): re.sub(r"(?s)/\*.*?\*/", "", path.read_text())
            for path in sorted(root.rglob("*")) if path.suffix in (".c", ".h", ".def")}


def is_within(path, *trees):
    return any(Path(path).is_relative_to(tree) for tree in trees)


def includes(tree):
    """Each file with each one of the tree that it includes."""
    for path, text in tree.items():
        for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', text, re.MULTILINE):
            places = (os.path.normpath(os.path.join(directory, name))
                      for directory in (os.path.dirname(path), "", "libompd"))
            found = next((place for place in places if place in tree), None)
            if found:
                yield path, found


def position(folder):
    """The listed folder that `folder` counts as, its stack, and its height there."""
    for holder in map(str, (Path(folder), *Path(folder).parents)):
        for stack in (TOOLS, LIBOMPD, AGENT):
            for height, line in enumerate(stack.splitlines()):
                if holder in line.split():
                    return holder, stack, height
    raise AssertionError(f"give src/{folder} a place in {Path(__file__).name}")


def may_include(path, included):
    folder, other = os.path.dirname(path), os.path.dirname(included)
    if folder == other or (included in SHARED and is_within(path, SHARED[included])):
        return True
    if any(is_within(path, tree) and not is_within(included, *allowed)
           for tree, allowed in ONLY.items()):
        return False
    layer, stack, height = position(folder)
    other_layer, other_stack, other_height = position(other)
    return layer == other_layer or (stack is other_stack and other_height < height)


def wrong_includes(tree):
    return [f"{path} includes {included}" for path, included in includes(tree)
            if not may_include(path, included)]


def circle(tree):
    """Some folders that include each other, if any do."""
    graph = defaultdict(set)
    for folder, other in (map(os.path.dirname, pair) for pair in includes(tree)):
        graph[folder] |= {other} - {folder}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return sorted(set(error.args[1]))
    return []


def functions(text, end):
    """The external functions that are defined (`end` is "{") or declared (";") in `text`."""
    pattern = r"^([A-Za-z_][\w \n*]*?[ \n*])(\w+)\([^;{}#]*\)\s*" + re.escape(end)
    return {name for before, name in re.findall(pattern, text, re.MULTILINE)
            if not {"static", "typedef", "EXPORT"} & set(before.split()) and name != "main"}


def is_at_home(path, headers):
    # In libompd and the agent, one header may stand for several files of a folder.
    if is_within(path, "libompd", "agent"):
        return all(os.path.dirname(header) == os.path.dirname(path) for header in headers)
    return headers == {path[:-1] + "h"}


def misplaced_functions(tree, public):
    """`public` is the text of the installed headers, which declare the libraries' interfaces."""
    homes = defaultdict(set)
    for path, text in tree.items():
        for name in functions(text, ";") if path.endswith(".h") else ():
            homes[name].add(path)
    exported = functions(public, ";")
    return [f"{path}: {name} is declared in {', '.join(sorted(homes[name])) or 'no header'}"
            for path, text in tree.items() if path.endswith(".c")
            for name in sorted(functions(text, "{") - exported)
            if not is_at_home(path, homes[name])]


@pytest.fixture(scope="module")
def tree():
    return read_tree(products.SOURCE / "src")


def test_no_include_points_up(tree):
    assert ("ompstack/merge.c", "report/json/read.h") in set(includes(tree))
    assert wrong_includes(tree) == []


def test_no_folders_include_each_other(tree):
    assert circle(tree) == []


def test_each_module_has_its_own_header(tree):
    assert "read_reports" in functions(tree["report/json/read.c"], "{")
    assert misplaced_functions(tree, "".join(read_tree(products.INCLUDE).values())) == []


@pytest.mark.parametrize("path, name", [
    ("util/text.c", '"report/report.h"'),
    ("util/text.c", "<report/report.h>"),
    ("report/report.c", '"json/read.h"'),
    ("render/common/group.c", '"../render.h"'),
    ("render/dot/dot.c", '"render/text/verdict.h"'),
    ("diagnose/rules/hangs.c", '"host/host.h"'),
    ("target/core/core.c", '"ompstack/common/options.h"'),
    ("target/core/core.c", '"report/report.h"'),
    ("libompd/query/layout.c", '"runtime/space.h"'),
    ("libompd/api/tasks.c", '"util/text.h"'),
    ("agent/lock.c", '"util/text.h"'),
])
def test_an_include_that_points_up_is_found(tree, path, name):
    (found,) = set(wrong_includes({**tree, path: f"#include {name}\n"})) - set(wrong_includes(tree))
    assert found.startswith(f"{path} includes ")


def test_a_circle_is_found():
    assert circle({"target/a/a.h": '#include "target/b/b.h"', "target/b/b.h": '#include "../a/a.h"',
                   "target/host.c": '#include "a/a.h"'}) == ["target/a", "target/b"]


def test_a_function_in_anothers_header_is_found():
    tree = {"a.c": "int f(void)\n{\n}\nconst char *g(int x,\n  int y)\n{\n}\nint h(void)\n{\n}\n"
                   "static int own(void)\n{\n}\n",
            "a.h": "int f(void);\n", "b.h": "const char *g(int x, int y) __attribute__((pure));\n"}
    assert misplaced_functions(tree, "") == ["a.c: g is declared in b.h",
                                             "a.c: h is declared in no header"]
