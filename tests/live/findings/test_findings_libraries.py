"""Waits in other people's libraries, their helper threads, and bystanders beside a deadlock."""

import re
import shutil
import signal

import pytest
from finding_check import Answer, diagnose_afresh
from library_cases import CASES, LIBC, signals

from harness import (Unavailable, compile_program, ompstack, products, report, run,
                     wait_for_report, wait_until)
from harness.compiler import with_another_build_id

PASSIVE = {"OMP_WAIT_POLICY": "passive"}
CYCLE, LOST_LOCK, FOREVER = "wait-cycle", "lock-never-released", "blocked-forever"

# Each scene's cause, the kind of wait that shows it, and whether it is a deadlock beside a thread
# that runs.  A simple lock has a holder only while the function that set it is running.
SCENES = {
    "lock_ring": (LOST_LOCK, "lock", False),
    "nest_ring": (CYCLE, "nest-lock", True),
    "mutex_ring": (CYCLE, "mutex", True),
    "recursive_ring": (CYCLE, "mutex", True),
    "rwlock_ring": (CYCLE, "rwlock", True),
    "stdio_ring": (CYCLE, "stdio", True),
    "lock_leaked": (LOST_LOCK, "lock", False),
    "lock_twice": (CYCLE, "lock", False),
    "lock_barrier": (CYCLE, "lock", False),
    "mutex_twice": (CYCLE, "mutex", False),
    "mutex_barrier": (CYCLE, "mutex", True),
    "rwlock_upgrade": (LOST_LOCK, "rwlock", False),
    "rwlock_barrier": (CYCLE, "rwlock", True),
    "readers_barrier": (CYCLE, "rwlock", True),
    "critical_barrier": (CYCLE, "critical", True),
    "barrier_skipped": ("barrier-mismatch", "barrier", True),
    "call_once": (CYCLE, "once", True),
    "static_initializer": (CYCLE, "once", True),
    "pthread_barrier": (FOREVER, "pthread-barrier", False),
    "condition": (FOREVER, "condition", False),
    "semaphore": (FOREVER, "semaphore", False),
    "future": (FOREVER, "future", False),
    "latch": (FOREVER, "latch", False),
    "std_barrier": (FOREVER, "pthread-barrier", False),
    "std_semaphore": (FOREVER, "semaphore", False),
    "event": ("task-never-completes", "taskwait", False),
    "lock_taskwait": (CYCLE, "lock", False),
    "lock_ordered": (CYCLE, "nest-lock", True),
}
RUNNING_BYSTANDERS = ("logger", "poll", "epoll")


def hung(target):
    return wait_for_report(target.pid, lambda each: each["verdict"] in ("deadlock", "stalled"))


def check_scene(start, scene, bystander, optimisation="-O0"):
    cause, kind, is_certain = SCENES[scene]
    program = compile_program("findings/other_waits.cc", "-std=c++20", optimisation)
    target = start(program, scene, bystander, env=PASSIVE)
    process = hung(target)
    may_end = (bystander in RUNNING_BYSTANDERS and not is_certain
               or bystander == "handler" and kind in ("semaphore", "latch"))
    if bystander == "condition" and process["verdict"] == "stalled":  # they have yet to sleep
        process = wait_for_report(target.pid, lambda each: each["verdict"] == "deadlock")
    assert process["verdict"] == ("stalled" if may_end else "deadlock")
    kinds = [finding["kind"] for finding in process["findings"]]
    if kind == "lock" and optimisation != "-O0":  # inlining and tail calls decide what is known
        cause = CYCLE if CYCLE in kinds else LOST_LOCK
    assert (kinds[0], "outside-release" in kinds) == (cause, may_end)
    assert not process["summary"].endswith(("release it", "release them")), "the cause leads"
    assert kind in {thread["wait"]["kind"] for thread in Answer(process, LIBC).names(cause)}
    return target, process


@pytest.mark.unsanitized
@pytest.mark.parametrize("scene", SCENES)
def test_a_logger_does_not_hide_the_cause(start, scene):
    check_scene(start, scene, "logger")


def test_a_stall_in_a_core_is_only_one_moment(start):
    target, live = check_scene(start, "condition", "logger")
    core = report(target.gcore(), target.program, status=(0, 1))
    assert (core["verdict"], core["findings"][0]["kind"]) == ("stalled", FOREVER)
    for process, is_moment in ((live, False), (core, True), (diagnose_afresh(core), True)):
        assert process["unconfirmed"] == is_moment
        assert process["summary"].startswith("at the one moment") == is_moment
        assert ("only if the waits last" in process["findings"][0]["remedy"]) == is_moment


def library(*flags):
    return {"LIBRARY": compile_program("findings/helper_library.c", "-shared", "-fPIC", *flags,
                                       name="libopenblas.so.0", traceable=False)}


@pytest.fixture(scope="module")
def bare_libc(tmp_path_factory):
    """A directory with this machine's C library, cut off from its debug information."""
    directory = tmp_path_factory.mktemp("bare")
    original = re.search(r"libc\.so\.6 => (\S+)", run("ldd", "/bin/sh").stdout)[1]
    run("objcopy", "--strip-all", "--remove-section=.gnu_debuglink", original,
        directory / "libc.so.6")
    (directory / "libc.so.6").write_bytes(with_another_build_id(directory / "libc.so.6"))
    return directory


@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_the_c_library_needs_no_symbols(start, bare_libc, case):
    target = case.start(start, env={**library(), "LD_LIBRARY_PATH": bare_libc})
    process = case.await_answer(target)
    assert "start_thread" not in str(process)
    assert diagnose_afresh(process) == process


def test_signal_frames_are_shown_with_their_signals(start):
    case = CASES["nested_handlers"]
    target = case.start(start)
    case.await_answer(target)
    text = ompstack(target.pid, status=(0, 1)).stdout
    assert "in a handler of SIGUSR2, and holds it itself" in " ".join(text.split())
    assert re.search(r"pthread_mutex_lock .*\n +<SIGUSR2 handler called>\n(.*\n)+? +update .*\n"
                     r".*\n +<SIGTERM handler called>", text)
    for source in (lambda: target.pid, target.kernel_core):
        member = Answer(report(source(), status=(0, 1)), LIBC).member(1)
        assert signals(member) == [signal.SIGUSR2, signal.SIGTERM]


@pytest.mark.parametrize("name, helper, verdict, release", [
    ("libscipy_openblas64_-6bb31eeb.so", "OpenBLAS", "deadlock", "nothing"),
    ("libcuda.so.1", "CUDA", "deadlock", "non-owner"),
    ("libmine.so", None, "stalled", "thread")])
def test_a_helper_releases_no_lock(start, tmp_path, name, helper, verdict, release):
    renamed = shutil.copy(library()["LIBRARY"], tmp_path / name)
    target = start(compile_program(LIBC), "lock_beside_helper", env={**PASSIVE, "LIBRARY": renamed})
    process = hung(target)
    assert (process["threads"][1]["helper"], process["verdict"], process["release"]) == (
        helper, verdict, release)
    text = ompstack(target.pid, status=(0, 1)).stdout
    assert (f"1 helper thread of {helper}" in text, "serve" in text) == (bool(helper), not helper)


def test_a_helper_in_the_programs_code_is_the_programs(start):
    target = start(compile_program(LIBC), "critical_in_callback", env={**PASSIVE, **library()})
    process = hung(target)
    assert (process["verdict"], process["threads"][1]["helper"]) == ("stalled", None)
    target.send()
    assert target.wait() == 0


@pytest.mark.unsanitized
def test_run_sees_through_its_own_start_routine(start):
    launcher = start(products.OMPSTACK, "run", "--", compile_program(LIBC), "lock_beside_helper",
                     env={**PASSIVE, **library()})
    launcher.wait_for_output(r"found a deadlock(?s:.*)\[wait-cycle\](?s:.*)thread of OpenBLAS")


UNITS = "findings/units.f90"


@pytest.mark.parametrize("flags", [["-O0", "-g0"], ["-O2"]], ids="".join)
def test_recursive_io_names_both_statements(start, flags):
    target = start(compile_program(UNITS, *flags), "recursive", env=PASSIVE)

    def has_settled():
        if target.process.poll() is not None and "Recursive I/O not allowed" in target.output:
            raise Unavailable("this libgfortran ends a program at recursive I/O, so none hangs")
        return ompstack("--fail-on", "deadlock", target.pid, status=None).returncode == 3

    wait_until(has_settled, "the deadlock")
    for process in (hung(target), report(target.gcore(), target.program)):
        answer = Answer(process, UNITS)
        (thread,) = answer.names("recursive-io")
        assert (process["verdict"], len(process["findings"])) == ("deadlock", 1)
        assert (thread["wait"]["kind"], thread["wait"]["name"]) == ("fortran-io", "unit 6")
        assert re.findall(r"units\.f90:(\d+)", process["summary"]) == [
            str(answer.line("! inner")), str(answer.line("! outer"))]


def test_a_unit_that_is_held_across_a_barrier_is_a_cycle(start):
    answer = Answer(hung(start(compile_program(UNITS, "-O2"), "barrier", env=PASSIVE)), UNITS)
    (waiter,) = [each for each in answer.names(CYCLE) if each["wait"]["kind"] == "fortran-io"]
    assert waiter["wait"]["held_from"]["line"] == answer.line("! holds")


def test_io_on_another_unit_within_a_statement_is_healthy(start):
    target = start(compile_program(UNITS, "-O2"), "healthy", env=PASSIVE)
    process = wait_for_report(target.pid, lambda each: sum(
        (thread["wait"] or {}).get("kind") == "fortran-io" for thread in each["threads"]) == 2)
    assert (process["verdict"], process["findings"]) == ("running", [])
