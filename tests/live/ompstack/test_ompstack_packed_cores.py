"""Cores that are compressed or piped, and the order of the operands."""

import gzip
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness import Unavailable, environment, ompstack, products, report, run, wait_until
from ompstack_support import need, on_terminal, refusal, system_calls, unshare

SYSTEMD_NAME = "core.levels.1000.0123456789abcdef0123456789abcdef.4242.1700000000000000.zst"
FORMATS = ["zstd", "xz -0", "lz4", "gzip -1"]
MIB = 1 << 20


def packed(command, contents):
    need(command.split()[0])
    return subprocess.run([*command.split(), "-c"], input=contents, capture_output=True,
                          check=True).stdout


def write(path, contents):
    path.write_bytes(contents)
    return path


def shell(script, *args, prefix=(), **options):
    """Runs a line of bash in which `ompstack` is the one under test."""
    function = f'ompstack() {{ {shlex.quote(str(products.OMPSTACK))} "$@"; }}'
    return run(*prefix, "bash", "-c", f"{function}; {script}", "bash", *args, **options)


def timeless(text):
    return [process | {"time": None} for process in json.loads(text)["processes"]]


@pytest.fixture(scope="module")
def plain(kernel_core):
    return kernel_core.read_bytes()


@pytest.fixture(scope="module")
def expected(kernel_core):
    return ompstack("--json", kernel_core).stdout


@pytest.fixture(scope="module")
def stored(plain, tmp_path_factory):
    return write(tmp_path_factory.mktemp("coredump") / SYSTEMD_NAME, packed("zstd", plain))


# systemd before 246 stored lz4 in linked blocks.
@pytest.mark.parametrize("command, members", [
    *[(command, members) for command in FORMATS for members in (1, 3)],
    ("pzstd -p2", 1), ("zstd --long", 1), ("lz4 -BD -B5", 1), ("bzip2 -1", 1)])
def test_each_format_gives_the_same_report(kernel_core, plain, expected, tmp_path, command,
                                           members):
    size = len(plain) // members + 1
    core = write(tmp_path / "core", b"".join(packed(command, plain[at:at + size])
                                             for at in range(0, len(plain), size)))
    shutil.copystat(kernel_core, core)
    result = ompstack("--json", core)
    assert (result.stdout, result.stderr) == (expected, "")


@pytest.mark.parametrize("script", [
    'ompstack --json - < "$1"', 'ompstack --json - < "$2"',
    'cat "$1" | ompstack --json -', 'cat "$2" | ompstack --json "$3" -',
    'cat "$2" | ompstack --json /dev/stdin', 'ompstack --json "$3" <(zstd -dc "$2")',
    'mkfifo pipe; exec 3<>pipe 4<pipe 5>pipe 3<&-; cat "$2" >&5 & exec 5>&-; ompstack --json pipe',
    'ompstack --json "$3" "$1"', 'ompstack --json "$2" "$3"'])
def test_each_way_to_name_it(kernel_core, stored, levels, expected, tmp_path, script):
    result = shell(script, kernel_core, stored, levels, cwd=tmp_path)
    assert (timeless(result.stdout), result.stderr) == (timeless(expected), "")


def test_a_named_pipe_waits_for_its_writer(stored, expected, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen([products.OMPSTACK, "--json", tmp_path / "pipe"], env=environment(),
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "waiting for a core" in process.stderr.readline()
            run("sh", "-c", 'cat "$0" >pipe', stored, cwd=tmp_path)
            output, errors = process.communicate()
        finally:
            process.kill()
    assert (process.returncode, timeless(output), errors) == (0, timeless(expected), "")


@pytest.mark.parametrize("script", ["false | ompstack -", "ompstack <(false)",
                                    "mkfifo pipe; true >pipe & ompstack pipe"])
def test_a_writer_that_fails_is_blamed(tmp_path, script):
    assert "See the messages of the command" in shell(script, cwd=tmp_path, status=2).stderr


def test_a_pipe_has_no_time(stored):
    (process,) = json.loads(shell('cat "$1" | ompstack --json -', stored).stdout)["processes"]
    assert process.get("time") is None


def test_several_cores(kernel_core, stored, hung, levels, tmp_path):
    gcore = hung.gcore()
    second = write(tmp_path / "second", packed("gzip -1", gcore.read_bytes()))
    both = timeless(ompstack("--json", kernel_core, gcore).stdout)
    assert len(both) == 2
    for operands in ((stored, second), (levels, stored, second), (stored, second, levels)):
        assert timeless(ompstack("--json", *operands).stdout) == both


def test_slips_among_the_operands(stored, levels, hung):
    assert "cannot open nowhere: No such file" in refusal(stored, "nowhere")
    assert "does not match the program" in refusal(shutil.which("true"), stored)
    assert "If that is a process id" in refusal(levels, hung.pid)
    assert "give - once" in refusal("-", "-", status=64)
    assert "standard input is empty" in refusal("-", input="")
    assert "would overwrite" in shell('ompstack -o "$1" - < "$1"', stored, status=64).stderr


def test_files_beside_the_core_are_found(hang, levels, tmp_path):
    (tmp_path / "built").mkdir()
    program = Path(shutil.copy(levels, tmp_path / "built"))
    write(tmp_path / "core", packed("zstd", hang(program).kernel_core().read_bytes()))
    program.rename(tmp_path / program.name)
    ompstack(tmp_path / "core")
    shell('ompstack - < "$1"', tmp_path / "core")
    shell("cat core | ompstack -", cwd=tmp_path)
    assert "is missing" in shell("cat ../core | ompstack -", cwd=program.parent, status=1).stdout


def test_terminals(kernel_core, stored):
    status, shown = on_terminal("stderr", stored)
    assert status == 0 and "unpacking the core: 0 MiB" in shown and shown.endswith("  \r")
    assert on_terminal("stderr", kernel_core) == (0, "")
    status, shown = on_terminal("stdin stderr", "-")
    assert status == 2 and "standard input is a terminal" in shown


def test_the_copy_is_sparse_private_and_nameless(plain, tmp_path):
    def large_copy():
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if link.readlink().parent == tmp_path and link.stat().st_size > 32 * MIB:
                    return link.stat()
        return None

    with subprocess.Popen([products.OMPSTACK, "-"], stdin=subprocess.PIPE,
                          env=environment({"TMPDIR": tmp_path})) as process:
        try:
            process.stdin.write(plain + bytes(32 * MIB) + plain)
            process.stdin.flush()
            copy = wait_until(large_copy)
        finally:
            process.kill()
    assert (copy.st_nlink, copy.st_mode & 0o77) == (0, 0)
    assert copy.st_blocks * 512 < 8 * MIB
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("number, handling", [
    (signal.SIGINT, "default"), (signal.SIGTERM, "default"), (signal.SIGHUP, "ignore")])
def test_a_signal_between_cores_leaves_no_half_written_report(stored, tmp_path, number, handling):
    def open_pipe():
        with suppress(OSError):
            return os.open(tmp_path / "pipe", os.O_WRONLY | os.O_NONBLOCK)
        return None

    os.mkfifo(tmp_path / "pipe")
    command = ["env", f"--{handling}-signal", products.OMPSTACK, "-o", "report", stored, "pipe"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment()) as process:
        try:
            writer = wait_until(open_pipe, "ompstack to reach the second core")
            process.send_signal(number)
            os.close(writer)
            status = process.wait()
        finally:
            process.kill()
    assert (status, set(os.listdir(tmp_path))) == (
        (1, {"pipe", "report"}) if handling == "ignore" else (-number, {"pipe"}))


def test_limits(kernel_core, stored, plain):
    ompstack("--max-core-size", len(plain), stored)
    assert "--max-core-size" in refusal("--max-core-size", len(plain) - 1, stored)
    assert "limit of 524288 bytes" in refusal("--max-core-size=0.5MiB", stored)
    ompstack("--max-core-size=1k", kernel_core)
    for size in ("", "0", "-1G", "5X", "G", "1e30"):
        assert "takes a size" in refusal(f"--max-core-size={size}", stored, status=64)
    assert "Raise ulimit -f" in shell('ulimit -f 300; ompstack "$1"', stored, status=2).stderr
    assert "Set TMPDIR" in refusal(stored, env={"TMPDIR": "/nowhere"})


def test_a_small_disk(plain, tmp_path):
    """It has room for one copy, but not for two."""
    core = write(tmp_path / "core", packed("lz4", plain + b"x" * 5 * MIB))
    disk = tmp_path / "disk"
    disk.mkdir()

    def with_disk(size, status):
        return shell(f'mount -t tmpfs -o size={size} none "$TMPDIR" && ompstack "$1" "$1"', core,
                     prefix=unshare("--mount"), env={"TMPDIR": disk}, status=status).stderr

    assert with_disk("8m", 0) == ""
    assert f"in {disk}: No space left on device. Free some space" in with_disk("1m", 2)


@pytest.mark.parametrize("command", FORMATS)
def test_damage_is_refused(plain, tmp_path, command):
    # Noise is stored as it is, so only a checksum tells that a bit of it has changed.
    contents = bytearray(packed(command, plain + random.Random(1).randbytes(MIB // 2)))
    contents[-MIB // 4] ^= 1
    assert "is damaged, and cannot be unpacked" in refusal(write(tmp_path / "core", contents))


def test_damage_that_garbles_the_start_is_called_damage(plain, tmp_path):
    contents = bytearray(packed("bzip2", plain))
    contents[16] ^= 1  # where in the first block its data begin
    assert "is damaged, and cannot be unpacked" in refusal(write(tmp_path / "core", contents))


@pytest.mark.parametrize("command", FORMATS)
def test_merge_takes_nothing_from_a_damaged_report(expected, tmp_path, command):
    contents = bytearray(packed(command, expected.encode() + b" " * 4 * MIB))
    sound = write(tmp_path / "sound", contents)
    contents[{"xz -0": -30, "gzip -1": -6}.get(command, -2)] ^= 1  # in the checksum
    result = shell('cat "$2" | ompstack merge --json "$1" "$2" -', sound,
                   write(tmp_path / "damaged", contents), status=1)
    assert timeless(result.stdout) == timeless(expected)
    assert len(result.stderr.splitlines()) == 2


@pytest.mark.parametrize("command", ["zstd", "xz -0", "lz4 -B4", "gzip -1"])
def test_a_cut_gives_the_report_of_the_bytes_before_it(plain, tmp_path, command):
    contents = packed(command, plain)
    core = write(tmp_path / "core", contents[:len(contents) * 19 // 20])
    result = ompstack("--json", core, status=1)
    assert "its compressed data end early" in result.stderr
    size = int(result.stdout.partition("is cut off: it has ")[2].split()[0])
    salvaged = subprocess.run([command.split()[0], "-dc", core], capture_output=True).stdout
    assert size >= len(salvaged) - 128 * 1024
    write(core, plain[:size])
    assert timeless(result.stdout) == timeless(ompstack("--json", core, status=1).stdout)
    assert "its compressed data end early" in refusal(write(core, contents[:40]))


def test_what_is_no_core_is_refused_at_once(levels, kernel_core, tmp_path):
    assert "is not a core file" in shell("yes | gzip -1 | ompstack -", status=2).stderr
    assert "but a program" in refusal(write(tmp_path / "a", gzip.compress(levels.read_bytes())))
    for options in ("-cf", "-czf"):
        run("tar", options, tmp_path / "a", "-C", kernel_core.parent, kernel_core.name)
        assert "tar -xf" in refusal(tmp_path / "a")


def test_too_long_a_window(plain, tmp_path):
    assert "zstd -dc --long=31" in refusal(write(tmp_path / "a", packed("zstd --long=28", plain)))


def test_libarchive_is_loaded_only_if_needed_and_nothing_is_run(kernel_core, stored, levels,
                                                                tmp_path):
    assert "libarchive" not in system_calls(tmp_path, kernel_core, levels)
    calls = system_calls(tmp_path, stored)
    assert "libarchive" in calls and calls.count("execve(") == 1


def test_without_libarchive(kernel_core, stored, tmp_path):
    if "(RPATH)" in run("readelf", "--dynamic", products.OMPSTACK).stdout:
        raise Unavailable("this ompstack has an RPATH, so LD_LIBRARY_PATH cannot hide a library")
    (tmp_path / "libarchive.so.13").symlink_to(products.BUILD / ".libs/libompd.so")
    env = {"LD_LIBRARY_PATH": tmp_path}
    assert "needs libarchive.so.13" in refusal(stored, env=env)
    assert report(kernel_core, env=env)["complete"]
