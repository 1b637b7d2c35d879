"""Checks of the programs in tests/programs/holders, for every architecture and for the soak."""

import json
import re
import select
import subprocess

from harness import products, run
from harness.commands import TIMEOUT, environment

PASSIVE = {"OMP_WAIT_POLICY": "passive"}
CHECK_FLOW = products.BUILD / "tests/tools/check-flow"
SECTIONS, EXCEPTIONS, ARGUMENTS = (f"holders/{name}" for name in (
    "sections.c", "exceptions.cc", "arguments.c"))


def parked_cases(output):
    """For each case: its waiter, its holder or None, and the line that enters its section."""
    return {name: (int(waiter), int(holder) or None, int(line))
            for name, waiter, holder, line in re.findall(r"CASE (\w+) (\d+) (\d+) (\d+)", output)}


def check_parked(process, output, has_lines=True):
    """Each case's holder is named, and none where no stack shows it."""
    cases, waits = parked_cases(output), {each["lwp"]: each["wait"] for each in process["threads"]}
    assert cases
    for name, (waiter, holder, line) in cases.items():
        wait = waits[waiter]
        assert (wait["holder"], wait["holder_source"]) == (holder, holder and "code"), (name, wait)
        # Code that two sections share has the line of either, or none.
        if holder and has_lines and name != "shared_code":
            assert (wait["held_from"] or {}).get("line") == line, (name, wait)


def check_arguments(core, program, *sysroot):
    """Every argument in arguments.c that is known is right, and those that survive are known."""
    lines = run(CHECK_FLOW, "calls", core, program, *sysroot).stdout.splitlines()
    calls = {each["callee"]: each["arguments"] for each in map(json.loads, lines)}
    known = {}
    for name, sizes in (("kept", [8, 4] * 5), ("changed", [8] * 4), ("swaps", [8] * 2)):
        known[name] = [number for number, size in enumerate(sizes, 1)
                       if calls[name][number - 1][0] >= size]
        for number in known[name]:
            size, value = sizes[number - 1], calls[name][number - 1][1]
            assert value % 256**size == number * (0x1111 if size == 4 else 0x111111111), name
    assert (known["kept"], known["swaps"]) == (list(range(1, 11)), [1, 2])
    assert 4 in known["changed"] and 2 not in known["changed"]


def _compare(pid, **streams):
    done = subprocess.run([CHECK_FLOW, "holders", str(pid)], stderr=subprocess.PIPE, text=True,
                          check=False, **streams)
    assert done.returncode == 0, done.stderr
    *wrong, counts = done.stderr.splitlines()
    return {**json.loads(counts), "complaints": wrong}


def compare_steps(program):
    """Compares the code's claims with the agent's records at each instruction of a program."""
    with subprocess.Popen([program, "step"], env=environment(PASSIVE, None, True),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        try:
            assert select.select([target.stdout], [], [], TIMEOUT)[0], "it has reached a step"
            counts = _compare(target.pid, stdin=target.stdout, stdout=target.stdin)
            assert target.wait(TIMEOUT) == 0
        finally:
            target.kill()
    return counts


def compare_samples(pid, looks):
    """The same at random moments of a process that has the agent."""
    return _compare(pid, input="." * looks, stdout=subprocess.DEVNULL)
