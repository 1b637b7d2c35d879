"""gompd-mpi.so sees the calls that the library gets, however they come, or says that it may not."""

import hashlib
import re
import shutil
import struct

import pytest

from harness import compile_program, products, report, run, wait_for_report
from harness.mpi import stand_in_flags
from run_support import RUN, compare

PRELOAD = products.AGENT.with_name("gompd-mpi.so")
BUCKETS_FIELD = 16  # the place of communicator_buckets in fields.def
SHARED = ("-shared", "-fPIC")
TOOL = products.PROGRAMS / "mpi/tool.c"
TOOL_OUTPUT = "the tool sees tag 1\nthe tool sees tag 2\n"


def build(source, *flags, **options):
    return compile_program(f"mpi/{source}", *flags, openmp=False, **options)


def caller(*flags, soname="libmpi.so.12"):
    return build("caller.c", "-Wl,--no-as-needed", *flags, *stand_in_flags(soname))


def tool(*flags):
    return build("tool.c", *SHARED, *flags, name="libtool.so", traceable=False)


def look(start, *argv, env=None):
    target = start(*RUN, "--", *argv, "wait", env=env, agent=False)
    process = wait_for_report(target.pid, lambda process: any(
        frame["function"] == "pause" for frame in process["threads"][0]["frames"]))
    return target.output.partition("READY")[0], process


def assert_is_recorded(process):
    mpi = process["mpi"]
    assert [(channel["peer"], channel["tag"], channel["sent"])
            for channel in mpi["channels"]] == [(1, 1, 1), (1, 2, 1)]
    assert [(receive["peer"], receive["tag"], receive["thread"])
            for receive in mpi["receives"]] == [(1, 7, process["pid"])]
    assert not any(PRELOAD.name in frame["module"] for frame in process["threads"][0]["frames"])


def assert_is_not_known(process):
    assert [process["mpi"][key] for key in ("channels", "sends", "receives")] == [None] * 3


def test_it_needs_libc_alone_and_defines_nothing_of_mpi():
    defined = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", PRELOAD).stdout
    assert defined.split() == ["__gmon_start__", "gompd_mpi"]
    needed = [line.split()[1] for line in run("objdump", "-p", PRELOAD).stdout.splitlines()
              if "NEEDED" in line]
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]


def test_a_program_without_mpi_finds_none():
    assert compare(build("host.c")) == ["found 0 0 0 0\n", "", 0]


@pytest.mark.parametrize("flags", [(), ("-fno-plt", "-Wl,-z,now"), ("-no-pie", "-fno-pie"),
                                   ("-pg",)], ids=" ".join)
def test_each_way_of_binding(start, flags):
    assert_is_recorded(look(start, caller(*flags))[1])


def test_a_library_that_a_module_has_loaded_for_itself(start):
    output, process = look(start, build("host.c"), caller(*SHARED))
    assert output == "found 0 0 0 0\n" * 2
    assert_is_recorded(process)


@pytest.mark.parametrize("how", ["preloaded", "linked", "static"])
def test_beside_another_tool(start, how):
    flags = {"preloaded": (), "linked": (tool(),), "static": (TOOL,)}[how]
    output, process = look(start, caller(*flags),
                           env={"LD_PRELOAD": tool()} if how == "preloaded" else None)
    assert output == TOOL_OUTPUT
    assert_is_recorded(process)


def test_a_tool_that_goes_round_it(start):
    output, process = look(start, caller(tool("-DBY_DLSYM")))
    assert output == TOOL_OUTPUT
    assert_is_not_known(process)
    assert "as through dlsym" in process["warnings"][0]


@pytest.mark.parametrize("env", [{}, {"LOAD_LATER": "libm.so.6"}], ids=["last", "then another"])
def test_a_module_that_is_loaded_unseen(start, env):
    # Without the compiler's start files, nothing announces it.
    module = build("caller.c", *SHARED, "-nostartfiles", *stand_in_flags(), traceable=False)
    _, process = look(start, build("host.c", "-Wl,--no-as-needed", caller(*SHARED)), module,
                      env=env)
    assert_is_not_known(process)


def test_an_unknown_abi_is_left_alone(start):
    _, process = look(start, caller(soname="libmpi.so.99"))
    assert_is_not_known(process)
    assert not process["mpi"]["recorded"]


def test_an_abort_is_reported_whatever_the_abi():
    program = compile_program("mpi/caller.c", *stand_in_flags("libmpi.so.99"))
    assert "has called MPI_Abort with status 9" in run(*RUN, program, "abort", status=9).stderr


def test_the_released_fields_keep_their_places():
    # Cores know a field by its line.  New lines go at the end, and leave this as it is.
    source = (products.PROGRAMS.parents[1] / "src/agent/mpi/fields.def").read_text()
    released = "".join(re.findall(r"(?m)^(?:RECORD|FIELD)\(.*", source)[:73])
    assert hashlib.sha256(released.encode()).hexdigest().startswith("c520f0841418c84f")


def test_a_core_describes_its_own_records(start, tmp_path):
    preload = shutil.copy(PRELOAD, tmp_path)
    target = start(caller(), "wait", env={"LD_PRELOAD": preload}, agent=False)
    target.wait_until_asleep()
    core = target.gcore()
    assert_is_recorded(report(core))

    image = core.read_bytes()
    head = b"gompdmpi" + struct.pack("<I", 1)
    core.write_bytes(image.replace(head, b"gompdmpi" + struct.pack("<I", 2)))
    newer = report(core)
    assert_is_not_known(newer)
    assert "needs a newer ompstack" in newer["warnings"][0]

    # The descriptor's pointer to the communicators now leads nowhere.
    start_of_head = image.rindex(head)
    buckets, _ = struct.unpack_from("<HH", image, start_of_head + 16 + 4 * BUCKETS_FIELD)
    damaged = bytearray(image)
    struct.pack_into("<Q", damaged, start_of_head + buckets, 8)
    core.write_bytes(damaged)
    assert "is damaged" in report(core)["warnings"][0]

    core.write_bytes(image)
    (tmp_path / PRELOAD.name).unlink()
    assert_is_recorded(report(core, status=(0, 1)))
