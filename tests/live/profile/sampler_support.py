"""What the tests of the sampler share."""

import json
import re

from harness import compile_program, ompstack, products, wait_for_report, wait_until

# A busy machine gives few samples, and with too few a profile says only "unknown".
DURATIONS = (0.08, 0.5, 2, 8, 30)
# The C library's frames depend on whether it has symbols.
OF_THE_LIBRARY = re.compile(r"_|pthread_|flockfile|(clock_|nano|u)*sleep$|futex|libc\.so|.*0x")


def activities(*flags, **options):
    return compile_program("profile/activities.c", *flags, **options)


def team(policy="passive", size=2):
    return {"OMP_NUM_THREADS": size, "OMP_WAIT_POLICY": policy}


def settle(target, waiting):
    """Waits until so many of OpenMP's threads are blocked; gives the pid."""

    def has_settled(process):
        return waiting == sum(thread["blocked"] for thread in process["threads"]
                              if thread["runtime"] is not None)

    wait_for_report(target.pid, has_settled)
    return target.pid


def sample(pid, seconds, *options):
    return ompstack("profile", "--rate", 1000, "--duration", seconds, *options, pid).stdout


def stacks(pid, seconds, *options):
    """Such as "main solve solve{} [barrier]", where braces mark a body."""
    found = set()
    for line in sample(pid, seconds, "--folded", *options).splitlines():
        frames = [re.sub(r" \[(parallel|task|construct).*", "{}", frame)
                  for frame in line.rpartition(" ")[0].split(";")]
        found.add(" ".join(frame for frame in frames if not OF_THE_LIBRARY.match(frame)))
    return found


def assert_stacks(pid, expected, *options):
    """Only what the profile calls unknown, or a stack that is cut short, may be there as well."""
    seen = set()
    for seconds in DURATIONS:
        seen |= {stack for stack in stacks(pid, seconds, *options)
                 if not stack.endswith("[unknown]")}
        wrong = [stack for stack in seen if not any(whole.endswith(stack) for whole in expected)]
        assert not wrong, wrong
        if seen >= set(expected):
            return
    raise AssertionError(f"never seen: {set(expected) - seen}")


def profile_of(pid, *options, samples=40):
    """One in which little is unknown for want of samples, or because a thread had no CPU."""
    for seconds in DURATIONS:
        profile = json.loads(sample(pid, seconds, "--json", *options))["profile"]
        if profile["effective_samples"] >= samples:
            break
    return profile


def rows(profile):
    return [row for row in profile["regions"] if row["wall"] > 0.5]


def contending(scene, lock):
    return [f"main {scene} {scene}{{}} toil", f"main {scene} {scene}{{}} [lock: {lock}]"]


def with_late_worker(*callers):
    path = " ".join([*callers, "late_worker"])
    return [f"{path} late_worker{{}} toil", f"{path} late_worker{{}} [barrier]"]


SCENES = {
    "serial": ["main serial toil", "main [idle]"],
    "team_of_one": ["main team_of_one team_of_one{} toil", "main [idle]"],
    "late_worker": with_late_worker("main"),
    "late_primary": ["main late_primary late_primary{} toil",
                     "main late_primary late_primary{} [barrier]"],
    "smaller_team": with_late_worker("main smaller_team"),
    "critical": contending("critical", "critical(tally)"),
    "unnamed_critical": contending("unnamed_critical", "critical"),
    "lock": contending("lock", "cells[1].lock"),
    "mutex": contending("mutex", "guard"),
    "atomic": contending("atomic", "the lock behind atomic updates"),
    "stream": contending("stream", "the lock of stderr"),
    "ordered": contending("ordered", "a turn in an ordered loop"),
    "taskwait": ["main taskwait taskwait{} taskwait{} toil",
                 "main taskwait taskwait{} [scheduling]"],
    "last_task": ["main last_task{} last_task{} toil", "main last_task{} [barrier]"],
    "nested": ["main nested nested{} [barrier]", *with_late_worker("main nested nested{}")],
    "pools": ["start_pool serial toil", "start_pool [idle]", *with_late_worker("start_pool")],
    "sleeper": ["main sleeper"],
}
WAITING = {"nested": 2, "pools": 2, "sleeper": 0}


def play(start, scene, *flags, policy="passive", **options):
    return settle(start(activities(*flags), scene, env=team(policy), **options),
                  WAITING.get(scene, 1))


def check_python_threads(start, python):
    library = activities("-shared", "-fPIC", name="libactivities.so", traceable=False)
    target = start(python, products.PROGRAMS / "profile/threads.py", library, env=team())
    thread = "run (threading.py)"
    expected = [f"{thread} holds_the_gil (threads.py) {stack}" for stack in SCENES["late_worker"]]
    expected += [f"{thread} wants_the_gil (threads.py) [lock: the GIL]"]
    settle(target, 3)

    def has_all():
        seen = {stack[stack.find(thread):] for stack in stacks(target.pid, 0.3)
                if thread in stack and not stack.endswith(("[unknown]", "[idle]"))}
        assert seen <= set(expected), seen
        return seen == set(expected)

    wait_until(has_all)
