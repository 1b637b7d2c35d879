"""Programs that hang get their answers on other architectures, from cores made under qemu-user."""

import struct

import pytest
from finding_cases import named

from harness import report
from live.matrix.core_notes import Core, Note
from live.matrix.platforms import DECODED, EMULATED, wait_until_stuck
from live.matrix.test_release_cases import EACH_WAIT, SPINNING

ASLEEP = {"OMP_NUM_THREADS": 4, "OMP_WAIT_POLICY": "passive"}
EACH_FINDING = EACH_WAIT + named(
    "barrier_skipped", "lock_order", "orphaned_static_loop", "orphaned_dynamic_loop",
    "member_exits", "nest_lock_in_child_task", "lock_across_taskgroup", "main_joins_hung_thread",
    "crossed_mutexes_outside_openmp", "condition_never_signalled", "event_lost_at_dependence")
BARRIER_SKIPPED, LOCK_ORDER = named("barrier_skipped", "lock_order")


def hang(start, arch, case, env, *flags):
    """Returns the core, and a function that gives the report of it."""
    program = arch.build(case.source, *flags)
    _, core = arch.run_to_core(start, program, *case.args, env=case.env | env,
                               settle=wait_until_stuck)
    return core, lambda: report("--sysroot", arch.sysroot, core, program, status=(0, 1))


def check(start, arch, case, env, *flags):
    _, look = hang(start, arch, case, env, *flags)
    case.verify(look())


@pytest.mark.parametrize("case", EACH_FINDING, ids=str)
@pytest.mark.parametrize("name", DECODED)
def test_asleep(start, name, case):
    check(start, EMULATED[name], case, ASLEEP)


@pytest.mark.parametrize("case", EACH_WAIT, ids=str)
@pytest.mark.parametrize("name, suite", [("aarch64", None), ("ppc64le", None), ("ppc64le", "sid")])
def test_spinning(start, name, suite, case):
    check(start, EMULATED[name].on(suite), case, SPINNING)


@pytest.mark.parametrize("flags", ["-O0", "-fno-plt", "-no-pie", "-static"])
@pytest.mark.parametrize("name", DECODED)
def test_each_way_to_call_libgomp(start, name, flags):
    """Only the call that the program made tells one kind of barrier from another."""
    check(start, EMULATED[name], BARRIER_SKIPPED, ASLEEP, flags)


def test_calls_on_power10(start, monkeypatch):
    monkeypatch.setenv("QEMU_CPU", "power10")
    check(start, EMULATED["ppc64le"], BARRIER_SKIPPED, ASLEEP, "-mcpu=power10")


@pytest.mark.parametrize("name", sorted(EMULATED.keys() - DECODED))
def test_waits_that_are_not_decoded_are_withheld(start, name):
    _, look = hang(start, EMULATED[name], LOCK_ORDER, ASLEEP)
    threads = {thread["thread_num"]: thread for thread in look()["threads"]}
    assert [(threads[number]["state"], threads[number]["wait"]) for number in (1, 2)] == [
        (None, None)] * 2


@pytest.mark.parametrize("trap, result", [(0xc00, 512), (0x3000, 2**64 - 512)], ids=["sc", "scv"])
def test_ppc64le_calls_as_the_kernel_records_them(start, trap, result):
    """In a sleeping thread, the kernel has put ERESTARTSYS in place of the futex's address."""
    r3, orig_r3, trap_word = 3, 34, 40
    path, look = hang(start, EMULATED["ppc64le"], LOCK_ORDER, ASLEEP)
    core = Core(path)
    for registers in core.register_sets():
        registers[orig_r3], registers[r3], registers[trap_word] = registers[r3], result, trap
    core.save()
    LOCK_ORDER.verify(look())


def test_aarch64s_signatures_are_as_wide_as_the_kernel_says(start):
    """With 39 bits of address, a signature starts at bit 39.  qemu's start at bit 48."""
    nt_arm_pac_mask, sp, address_bits = 0x406, 31, 39
    mask = 2**55 - 2**address_bits
    path, look = hang(start, EMULATED["aarch64"].on("sid"), BARRIER_SKIPPED, ASLEEP,
                      "-mbranch-protection=pac-ret")
    BARRIER_SKIPPED.verify(look())
    core = Core(path)
    for registers in core.register_sets():
        stack = core.words_from(registers[sp], 4096)
        for i, word in enumerate(stack):
            is_signed = word >> 48 in range(1, 128) and word % 2**48 >> 32 == registers[sp] >> 32
            stack[i] = word | mask if is_signed else word
    core.save()
    assert not any("main" in str(thread["frames"]) for thread in look()["threads"])
    core.notes.append(Note(b"LINUX", nt_arm_pac_mask, struct.pack("<QQ", mask, mask)))
    core.save()
    BARRIER_SKIPPED.verify(look())
