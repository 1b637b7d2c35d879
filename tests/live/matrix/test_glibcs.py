"""The oracle and the findings on the glibc and libgomp of newer releases of Debian."""

import mmap
import re
from dataclasses import replace
from pathlib import Path

import pytest
from finding_cases import CASES, named
from finding_check import REGION_END, Answer, Case, blocked_in, functions, same_threads

from harness import Unavailable, compile_program, ompstack, products, report, run
from live.matrix.platforms import (I686_COMPILER, I686_FLAGS, SUITES, fetched, on_debian, on_glibc,
                                   stripped)
from live.matrix.test_loading import check as check_live_and_core
from live.ompstack.ompstack_support import unshare
from live.oracle import SCENES

JOINS = "matrix/joins.c"
OVERFLOWS = "matrix/overflows.c"
STACKS = {"OMP_NUM_THREADS": 4, "OMP_STACKSIZE": "3M"}
MADV_GUARD_INSTALL = 102
EACH_SUITE = pytest.mark.parametrize("suite", SUITES)


def check_join_cycle(answer):
    joiner = answer.member(1)
    helper = answer.thread(joiner["wait"]["holder"])
    assert joiner["wait"]["kind"] == "join" and "refill" in functions(helper)
    assert (helper["wait"]["name"], helper["wait"]["holder"]) == ("cache_mutex", joiner["lwp"])
    assert same_threads(answer.names("wait-cycle"), [joiner, helper])


def check_join_of_main(answer):
    main = answer.member(0)
    joiner = answer.thread(main["wait"]["holder"])
    assert (joiner["wait"]["kind"], joiner["wait"]["holder"]) == ("join", main["lwp"])


def check_healthy_join(answer):
    wait = answer.member(0)["wait"]
    assert wait["kind"] == "join" and "read_a_line" in functions(answer.thread(wait["holder"]))
    assert blocked_in(REGION_END, *answer.members(but=[0]))
    assert answer.names("outside-release") == [answer.thread(wait["holder"])]


def check_timed_lock(answer):
    waiter = answer.member(1)
    assert blocked_in(REGION_END, *answer.members(but=[1])) and not waiter["blocked"]
    assert (waiter["wait"]["name"], waiter["wait"]["holder"]) == ("mutexes[0]", answer["pid"])


class Join(Case):
    def await_answer(self, target, *options):
        """Until the helper has blocked too, a join is rightly called a stall."""
        target.wait_until_asleep()
        return super().await_answer(target, *options)


def join(scene, verdict, finding, check):
    return Join(scene, JOINS, (scene,), verdict, {finding}, check)


JOIN_CYCLE = join("join_cycle", "deadlock", "wait-cycle", check_join_cycle)
JOIN_OF_MAIN = join("join_cycle_through_main", "deadlock", "wait-cycle", check_join_of_main)
HEALTHY_JOIN = join("healthy_join", "stalled", "outside-release", check_healthy_join)
# This one's own check looks for a name that only the C library's debug information has.
TIMED_LOCK = replace(*named("member_waits_with_time_limit"), check=check_timed_lock)
ALL_CASES = [JOIN_CYCLE, JOIN_OF_MAIN, HEALTHY_JOIN, TIMED_LOCK,
             *(case for case in CASES if case.name != TIMED_LOCK.name)]


def gcore(target, gdb="gdb"):
    """By one of the fetched GDBs.  Debian 12's is too old for the newest glibc's stacks."""
    core = target.directory / "gcore"
    run(fetched(gdb, "bin/gdb"), "-nx", "-batch", "-readnever", "-p", target.pid,
        "-ex", f"gcore {core}")
    return core


def require_guards_inside_mappings():
    try:
        mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE).madvise(MADV_GUARD_INSTALL)
    except OSError:
        raise Unavailable("this kernel lacks MADV_GUARD_INSTALL, which came with Linux 6.13")


@pytest.mark.parametrize("suite, least, most", [("trixie", 41, 41), ("sid", 43, 99)])
def test_the_suites_have_the_glibcs_that_they_stand_for(start, suite, least, most):
    libc = fetched("debian", suite, "usr/lib/x86_64-linux-gnu/libc.so.6")
    assert least <= int(re.search(rb"release version 2\.(\d+)", libc.read_bytes())[1]) <= most
    target = JOIN_CYCLE.start(start, *on_debian(suite))
    maps = Path(f"/proc/{target.pid}/maps").read_text()
    assert str(libc) in maps and str(libc.with_name("libgomp.so.1")) in maps


@pytest.mark.parametrize("name", SCENES)
@EACH_SUITE
def test_oracle(start, suite, name):
    scene = SCENES[name]
    check_live_and_core(start(scene.build(*on_debian(suite)), name, env=scene.environment()))


@pytest.mark.parametrize("case", ALL_CASES, ids=str)
@EACH_SUITE
def test_findings(start, suite, case):
    target = case.start(start, *on_debian(suite))
    case.await_answer(target)
    if case.in_core:
        # A fatal signal outranks what is merely slow.
        core = target.kernel_core() if case.verdict == "deadlock" else gcore(target)
        case.verify(report(core, target.program))


@pytest.mark.parametrize("case", [JOIN_CYCLE, JOIN_OF_MAIN], ids=str)
@pytest.mark.parametrize("system", ["2.17", "2.28", "static", "i686"])
def test_joins_on_other_c_libraries(start, system, case):
    if system == "i686":
        program = compile_program(JOINS, *I686_FLAGS, compiler=I686_COMPILER, traceable=False)
    else:
        program = compile_program(JOINS, *(["-static"] if system == "static" else on_glibc(system)))
    target = start(program, *case.args, env={"OMP_NUM_THREADS": 2},
                   libgomp=stripped(8) if system.startswith("2.") else None)
    case.await_answer(target)
    case.verify(report(target.kernel_core(), program))


@EACH_SUITE
def test_a_join_where_lwp_2_exists(start, suite):
    """glibc 2.43 sleeps on the value 2, where older ones sleep on the thread's id."""
    program = compile_program(JOINS, *on_debian(suite))
    target = start(*unshare("--pid", "--fork", "--mount-proc"), program, "healthy_join",
                   env={"OMP_NUM_THREADS": 2})
    assert target.pid == 1
    launcher = target.process.pid
    target.pid = int(Path(f"/proc/{launcher}/task/{launcher}/children").read_text())
    HEALTHY_JOIN.await_answer(target)
    target.send()
    assert target.wait() == 0 and "finished" in target.output


@EACH_SUITE
def test_run_notices_a_join_cycle(start, suite):
    """It watches without a stop, and so without stacks."""
    program = compile_program(JOINS, *on_debian(suite))
    launcher = start(products.OMPSTACK, "run", "--", program, "join_cycle",
                     env={"OMP_NUM_THREADS": 2})
    launcher.wait_for_output(r"\[wait-cycle\]")


def overflow(suite, scene):
    if suite == "sid":
        require_guards_inside_mappings()
    return [compile_program(OVERFLOWS, *on_debian(suite)), scene]


@pytest.mark.parametrize("scene, function", [
    ("recursion_in_last_worker", "descend"), ("recursion_in_first_worker", "descend"),
    ("recursion_in_pthread", "descend"), ("large_frame", "leap")])
@EACH_SUITE
def test_stack_overflow(start, suite, scene, function):
    target = start(*overflow(suite, scene), env=STACKS, ready=False, dumps_core=True)
    answer = Answer(report(target.kernel_core(), target.program), OVERFLOWS)
    assert answer["verdict"] == "crash"
    (thread,) = answer.names("stack-overflow")
    assert function in functions(thread)
    assert f"stack of 3 MiB in {function}" in answer.finding("stack-overflow")["message"]


@EACH_SUITE
def test_stack_overflow_under_run(suite):
    result = ompstack("run", "--", *overflow(suite, "recursion_in_first_worker"), env=STACKS,
                      status=None)
    assert "stack of 3 MiB in descend" in " ".join(result.stderr.split())


def test_a_stray_write_to_the_guard_is_no_overflow(start):
    target = start(*overflow("sid", "stray_write"), env=STACKS, ready=False, dumps_core=True)
    process = report(target.kernel_core(), target.program)
    assert process["verdict"] == "crash"
    assert "stack-overflow" not in {finding["kind"] for finding in process["findings"]}


def test_stacks_that_an_old_gcore_lost(start):
    """All that is left of this healthy program is a main thread that waits at a barrier."""
    require_guards_inside_mappings()
    (case,) = named("late_for_barrier")
    target = case.start(start, *on_debian("sid"))
    case.await_answer(target)
    process = report(gcore(target, "gdb-12"), status=1)
    assert "lacks the stacks of 3 of its 4 threads" in " ".join(process["warnings"])
    assert not process["complete"]
    assert not process["findings"] and process["verdict"] != "stalled"
