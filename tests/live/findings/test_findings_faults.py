"""A crash is related to its team and to the limits around it, under `run`, in a core and in GDB."""

import json
import signal
import sys

import pytest
from finding_check import Answer, diagnose_afresh

from harness import compile_program, ompstack, products, report, run, wait_for_report
from harness.cgroups import own_cgroup
from harness.compiler import llvm_runtime

FAULTS = "findings/faults.c"
FORTRAN = "findings/faults.f90"
ENV = {"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive"}
MIB = 1 << 20
BOTH = pytest.mark.parametrize("how", ["run", "core"])


def program(source=FAULTS, optimisation="-O2", *flags):
    return compile_program(source, optimisation, "-fstack-protector-strong", *flags)


@pytest.fixture
def die(start, tmp_path):
    def look(how, *argv, source=FAULTS, env=None, around=()):
        env = {**ENV, **(env or {})}
        if how == "core":
            core = start(*argv, env=env, ready=False, dumps_core=True).kernel_core()
            process = report(core, status=(0, 1))
        else:
            run(*around, products.OMPSTACK, "run", "--json", "-o", "report", "--", *argv, env=env,
                cwd=tmp_path, status=None)
            (process,) = json.loads((tmp_path / "report").read_text())["processes"]
        assert process["verdict"] == "crash"
        assert diagnose_afresh(process) == process
        return Answer(process, source)
    return look


def only_finding(answer, kind):
    assert [finding["kind"] for finding in answer["findings"]] == [kind]
    finding = answer.finding(kind)
    return "\n".join([finding["message"], *finding["evidence"], finding["remedy"]])


def at(answer, mark):
    return f"at faults.c:{answer.line(f'/* {mark} */')}"


# ---- Faults ----

@pytest.mark.parametrize("how, optimisation", [("run", "-O2"), ("core", "-O0")])
def test_a_fault_is_related_to_its_team(die, how, optimisation):
    answer = die(how, program(FAULTS, optimisation), "in_company")
    text = only_finding(answer, "crash-in-region")
    assert answer["summary"] == f"thread 1 took SIGSEGV in update {at(answer, 'faults in company')}"
    assert f"the region in in_team {at(answer, 'team')}" in text and "address is 0x40" in text
    assert "a team of 3, while nthreads-var, which omp_get_max_threads() gives, is 2" in text
    assert "threads 0 and 2 are in the same function, update" in text


def test_what_explains_nothing_is_left_out(die):
    answer = die("run", program(), "ample_limits", env={"OMP_NUM_THREADS": 3})
    assert answer["limits"]["data"] == 4096 * MIB and answer["limits"]["seccomp"] is not None
    assert answer.finding("crash-in-region")["evidence"] == [
        "the faulting address is 0x40, just above a null pointer", "thread 1 is in a team of 3"]


def test_a_fault_in_the_c_library_is_given_with_its_caller(die):
    answer = die("core", program(), "wild_copy")
    assert answer["summary"].endswith(f", called in copy_wildly {at(answer, 'copies')}")


def test_a_fault_in_stripped_code_is_not_put_in_an_outer_frame(die):
    answer = die("core", program(FAULTS, "-O2", "-s"), "wild_write")
    offset = answer.member(1)["frames"][0]["offset"]
    assert answer["summary"] == f"thread 1 took SIGSEGV at faults+{offset}"


@pytest.mark.parametrize("how, scene, function, message", [
    ("run", "assertion", "fail_assertion", "Assertion `never == 7' failed."),
    ("core", "double_free", "free_twice", "free(): double free detected"),
    ("run", "fortify", "overflow_checked_buffer", "buffer overflow detected"),
    ("core", "protector", "smash_stack", "stack smashing detected")])
def test_the_c_librarys_last_words(die, how, scene, function, message):
    answer = die(how, program(), scene)
    assert answer["summary"].startswith(f"thread 1 took SIGABRT in {function} at ")
    assert message in only_finding(answer, "crash-in-region")


def test_a_crash_in_serial_code_gets_the_facts_and_no_finding(die):
    answer = die("core", program(), "serial_assertion")
    assert answer["findings"] == [] and "Assertion `never == 7' failed." in answer["notes"][0]


def test_a_signal_from_outside_blames_no_thread_and_nothing_is_called_slow(start):
    target = start(program(), "sleeps", env=ENV)
    wait_for_report(target.pid, lambda process: [finding["kind"] for finding in process["findings"]]
                    == ["straggler"])
    process = report(target.kernel_core(signal.SIGABRT))
    assert process["verdict"] == "crash" and process["findings"] == []


# ---- Handlers that run first ----

@BOTH
@pytest.mark.parametrize("scene", ["handler_returns", "handler_raises", "handler_aborts"])
def test_a_handler_hides_neither_place_nor_address(die, how, scene):
    answer = die(how, program(), scene)
    assert answer["summary"].endswith(f" in write_wildly {at(answer, 'faults')}")
    assert answer["fault_address"] == "0x40" and only_finding(answer, "crash-in-region")


def test_gfortrans_handler(die):
    answer = die("core", program(FORTRAN), "null", source=FORTRAN)
    assert answer["summary"].endswith(f" at faults.f90:{answer.line('! faults')}")
    assert answer["fault_address"] == "0x0" and only_finding(answer, "crash-in-region")


@BOTH
def test_pythons_faulthandler(die, how):
    library = program(FAULTS, "-O2", "-shared", "-fPIC")
    script = ("import ctypes, sys\n"
              "words = (ctypes.c_char_p * 2)(b'', b'wild_write')\n"
              "ctypes.CDLL(sys.argv[1]).main(2, words)")
    answer = die(how, sys.executable, "-X", "faulthandler", "-c", script, library)
    assert f"thread 1 took SIGSEGV in write_wildly {at(answer, 'faults')}" in answer["summary"]
    assert answer["fault_address"] == "0x40"
    assert "raised the signal again" in only_finding(answer, "crash-in-region")


def test_llvms_runtime(die, tmp_path):
    (tmp_path / "libgomp.so.1").symlink_to(llvm_runtime())
    answer = die("run", "env", f"LD_LIBRARY_PATH={tmp_path}", "KMP_BLOCKTIME=0", program(),
                 "in_company")
    text = only_finding(answer, "crash-in-region")
    assert at(answer, "faults in company") in text and "are in the same function, update" in text


# ---- exit ----

@BOTH
def test_a_fault_that_follows_from_another_members_exit(die, how):
    answer = die(how, program(), "exit_under_readers")
    text = only_finding(answer, "exit-in-region")
    assert answer["summary"] == (f"thread 1 called exit() in reject_input {at(answer, 'exits')}, "
                                 "and thread 0 then took SIGSEGV")
    assert at(answer, "reads") in text and "innocent" in text


# ---- Stacks ----

@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_a_reductions_private_copy_needs_both_settings(die, optimisation):
    answer = die("run", "prlimit", f"--stack={8 * MIB}:", program(FORTRAN, optimisation),
                 "reduction", source=FORTRAN)
    text = only_finding(answer, "stack-overflow")
    assert "private copy for reduction(+:array) lies on its own stack" in text
    assert "Do both" in text and "OMP_STACKSIZE=1024M" in text and "`ulimit -s 1048576`" in text


# ---- libgomp's own errors ----

@pytest.mark.parametrize("scene, optimisation, hit, spared", [
    ("data_limit", "-O0", "(RLIMIT_DATA) is 160 MiB", "RLIMIT_AS"),
    ("address_limit", "-O2", "(RLIMIT_AS) is 256 MiB", "RLIMIT_DATA")])
def test_threads_that_a_limit_refuses(die, scene, optimisation, hit, spared):
    answer = die("run", program(FAULTS, optimisation), scene, env={"OMP_STACKSIZE": "6M"})
    text = only_finding(answer, "runtime-error")
    assert (f"The region in many_threads {at(answer, 'wants many')} wants 96 threads, with a stack "
            f"of 6 MiB each, and only {len(answer['threads'])} could be had") in text
    assert "Thread creation failed: Resource temporarily unavailable" in text
    assert hit in text and spared not in text


def test_a_core_has_the_error_but_no_limits(die):
    answer = die("core", "prlimit", f"--stack={4 * MIB}:", program(), "data_limit_with_core")
    text = only_finding(answer, "runtime-error")
    assert "wants 96 threads, with a stack of 4 MiB each" in text and "RLIMIT" not in text
    assert answer["limits"] is None


def test_memory_that_a_limit_refuses(die):
    text = only_finding(die("run", program(), "huge_task"), "runtime-error")
    assert "could not allocate 96 MiB" in text and "(RLIMIT_DATA) is 160 MiB" in text


@pytest.mark.parametrize("scene, kind", [("clone_refused", "runtime-error"),
                                         ("forbidden_call", "crash-in-region")])
def test_seccomp(die, scene, kind):
    assert "a seccomp filter is in force" in only_finding(die("run", program(), scene), kind)


def test_seccomp_may_explain_a_missing_thread(start):
    target = start(program(), "thread_killed", env=ENV)
    process = wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    assert "a seccomp filter is in force" in only_finding(Answer(process, FAULTS), "missing-thread")


def test_a_cgroup_that_leaves_no_thread_for_ompstack_either(die):
    with own_cgroup("pids", {"pids.max": "12"}, {"pids.max": "12"}) as enter:
        text = only_finding(die("run", program(), "many_threads", around=enter), "runtime-error")
    assert "(pids.max) is 12, and there are 12" in text


@pytest.mark.unsanitized
def test_a_program_that_its_cgroup_kills_for_memory():
    size = str(64 * MIB)
    with own_cgroup("memory", {"memory.limit_in_bytes": size, "memory.swappiness": "0"},
                    {"memory.max": size, "memory.swap.max": "0"}) as enter:
        watch = *enter, products.OMPSTACK, "run", "--"
        greedy = run(*watch, program(), "greedy", status=128 + signal.SIGKILL)
        killed = run(*watch, "sh", "-c", "kill -9 $$", status=128 + signal.SIGKILL)
    assert "for want of memory" in greedy.stderr and "limit is 64 MiB" in greedy.stderr
    assert killed.stderr == ""


def test_a_cpu_quota_is_recorded_and_shown(start):
    with own_cgroup("cpu", {"cpu.cfs_quota_us": "50000"}, {"cpu.max": "50000 100000"}) as enter:
        with start(*enter, program(), "sleeps", env=ENV) as target:
            limits, text = report(target.pid)["limits"], ompstack(target.pid).stdout
    assert (limits["cpu_quota_us"], limits["cpu_period_us"]) == (50000, 100000)
    assert "CPU quota: 0.5 CPUs" in text


# ---- GDB ----

@pytest.mark.unsanitized
@pytest.mark.parametrize("scene, commands, words", [
    ("assertion", ["run"], ["[crash-in-region]", "Assertion `never == 7' failed."]),
    ("handler_returns", ["run", "continue"], ["in write_wildly", "address is 0x40"]),
    ("data_limit", ["catch syscall exit_group", "run"],
     ["[runtime-error]", "(RLIMIT_DATA) is 160"])])
def test_omp_why(scene, commands, words):
    options = [word for command in (f"source {products.GDB_SCRIPT}", *commands, "omp why")
               for word in ("-ex", command)]
    output = run("gdb", "-nx", "-batch", *options, "--args", program(), scene, env=ENV).stdout
    why = " ".join(output[output.index("CRASH: "):].split())
    assert [each for each in words if each not in why] == []
