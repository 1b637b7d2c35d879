"""The command line, the exit statuses, -o, and what is said of bad input."""

import fcntl
import json
import os
import signal
import socket
import subprocess

import pytest

from harness import compile_program, environment, ompstack, products, report, run, wait_until
from harness.commands import stat_fields
from ompstack_support import libgomp_copy, on_terminal, refusal, status_of, unprivileged, unshare


@pytest.mark.parametrize("args, words", [
    ([], "give a process id or a core file"),
    (["--bogus", "1"], "unknown option --bogus"),
    (["-x", "1"], "unknown option -x"),
    (["--json=1", "1"], "--json takes no value"),
    (["1", "-o"], "-o needs a value"),
    (["--json", "--dot", "1"], "not both"),
    (["--samples", "0", "1"], "--samples takes a number"),
    (["--samples", "2", "--interval", "nan", "1"], "--interval takes a number of seconds"),
    (["--interval", "1", "1"], "--interval needs --samples"),
    (["--fail-on", "deadlock,stuck", "1"], "not 'stuck'"),
    (["--color", "red", "1"], "auto, always or never"),
    (["--timeout", "1", "1"], "--timeout does not apply to a live process"),
    (["--no-stop", "core"], "--no-stop does not apply to a core file"),
    (["--sysroot", "/dev/null", "core"], "--sysroot takes a directory"),
    (["--debuginfod", "1"], "DEBUGINFOD_URLS"),
    (["-o", "report.%x", "1"], "'%x'"),
    (["0"], "'0' is not a process id"),
    (["99999999999999999999"], "is not a process id"),
    (["1", "core"], "'core' is not a process id"),
    (["--json", "run", "true"], "must come before the options"),
    (["run"], "a program to run"),
    (["merge"], "reports to merge"),
])
def test_bad_usage(args, words):
    assert words in refusal(*args, status=64)


def test_help_and_version():
    assert "ompstack [OPTIONS] CORE [EXECUTABLE]" in ompstack("--help").stdout
    assert "--timeout" in ompstack("run", "--help").stdout
    assert "--timeout" not in ompstack("merge", "--help").stdout
    assert ompstack("--version").stdout.startswith("ompstack (gompd) ")


def test_no_such_process():
    assert "no such process: 2147483647. Find the id" in refusal(2**31 - 1)


def test_a_file_with_the_name_of_no_process_is_suggested(tmp_path):
    assert "./" not in refusal(2**31 - 1, cwd=tmp_path)
    (tmp_path / "2147483647").touch()
    assert "give ./2147483647." in refusal(2**31 - 1, cwd=tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_between_processes_leaves_no_half_written_report(hung, tmp_path, number):
    """A full pipe holds ompstack at its complaint of the second process."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    command = ["env", "--default-signal", products.OMPSTACK, "-o", "report", str(hung.pid),
               "2147483647"]
    with (open(reader), open(writer, "w") as errors,
          subprocess.Popen(command, cwd=tmp_path, env=environment(), stderr=errors) as process):
        try:
            wait_until(lambda: os.listdir(tmp_path), "the temporary file")
            process.send_signal(number)
            status = process.wait()
        finally:
            process.kill()
    assert (status, os.listdir(tmp_path)) == (-number, [])


def test_zombie():
    with subprocess.Popen(["true"]) as child:
        wait_until(lambda: stat_fields(child.pid)[0] == "Z")
        assert f"process {child.pid} has ended" in refusal(child.pid)


def test_no_permission(start):
    target = start(compile_program("ompstack/unruly.c"), "shielded")
    line = run(*unprivileged(), products.OMPSTACK, target.pid, status=2).stderr
    assert f"no permission to read process {target.pid}" in line
    assert "ptrace_scope" in line and "SYS_PTRACE" in line


def test_already_traced(hang, levels, start):
    target = hang(levels)
    debugger = start("gdb", "-nx", "-readnever", "-p", target.pid, ready=False)
    wait_until(lambda: status_of(target.pid, target.pid)["TracerPid"] != "0")
    assert f"already being traced, by gdb ({debugger.pid})" in refusal(target.pid)
    debugger.wait_for_output(r"^\(gdb\)")
    assert len(report("--no-stop", target.pid, status=(0, 1))["threads"]) == 8


def test_no_runtime(start):
    target = start(compile_program("ompstack/loader.c", openmp=False))
    assert "No OpenMP runtime is loaded" in refusal(target.pid)
    (thread,) = report("--force", target.pid, status=(0, 1))["threads"]
    assert "main" in [frame["function"] for frame in thread["frames"]]


@pytest.mark.parametrize("contents, words", [
    (b"", "is empty"),
    (b"plain text\n" * 20, "is not a core file. Give a process id"),
    (b"ProblemType: Crash\nCoreDump: base64\n", "apport-unpack REPORT DIR"),
    (bytes(5000), "begins with zeros"),
    (b'{"format": 1}', "ompstack merge"),
    (b"\x7fELF\2\1\1", "cut off"),
])
def test_not_a_core(tmp_path, contents, words):
    (tmp_path / "file").write_bytes(contents)
    assert words in refusal(tmp_path / "file")


def test_not_a_core_file(tmp_path, levels):
    assert "but a directory" in refusal(tmp_path)
    assert "but a program" in refusal(levels)
    assert r"cannot open \x1b[2J: No such file" in refusal("\x1b[2J")


@pytest.mark.parametrize("words", [
    "{}", "no{}", "merge {}", "merge no{}", "--{}", "--color={}", "--sysroot={}", "-o no/{} core",
    "run -- ./{}", "run --{}", "profile {}"])
def test_a_name_reaches_the_terminal_escaped(tmp_path, words):
    name = os.fsdecode(b"a\xff\x1b\n\xc2\x9b")
    (tmp_path / name).write_text("text")
    result = ompstack(*[word.format(name) for word in words.split()], cwd=tmp_path, status=None)
    assert r"a\xff\x1b\x0a\xc2\x9b" in result.stderr
    assert result.stderr.isascii() and result.stderr[:-1].isprintable()


def test_fail_on(hung):
    verdict = report(hung.pid)["verdict"]
    assert ompstack("--fail-on", f"crash,{verdict}", hung.pid, status=3).stdout
    ompstack("--fail-on", "crash", hung.pid, status=0)


def test_one_missing_process_makes_the_report_partial(hung):
    result = ompstack(hung.pid, 2**31 - 1, status=1)
    assert f"process {hung.pid} (levels)" in result.stdout
    assert "no such process" in result.stderr


def test_colour_is_for_terminals(hung):
    def shown(*args, **env):
        _, text = on_terminal("stdout", *args, **env)
        assert "process" in text
        return text

    assert "\x1b[" in shown(hung.pid)
    assert "\x1b" not in shown(hung.pid, NO_COLOR="1")
    assert "\x1b" not in shown("--color=never", hung.pid)
    assert "\x1b" not in ompstack(hung.pid).stdout
    assert "\x1b[" in ompstack("--color=always", hung.pid).stdout


def test_runtime_frames(hang, levels, tmp_path):
    run("strip", libgomp_copy(tmp_path))
    hung = hang(levels, libgomp=tmp_path)
    assert "libgomp.so" not in ompstack(hung.pid).stdout
    assert "libgomp.so" in ompstack("--runtime-frames", hung.pid).stdout


def test_output_escapes(hang, hung, levels, tmp_path):
    ranked = hang(levels, env={"PMI_RANK": 5})
    assert ompstack("--json", "-o", tmp_path / "%h-%p-%r%%", hung.pid, ranked.pid).stdout == ""
    host = socket.gethostname()
    assert {path.name: [process["pid"] for process in json.loads(path.read_text())["processes"]]
            for path in tmp_path.iterdir()} == {f"{host}-{hung.pid}-none%": [hung.pid],
                                                f"{host}-{ranked.pid}-5%": [ranked.pid]}


def test_output_keeps_a_link_and_a_mode(hung, tmp_path):
    (tmp_path / "file").touch(0o640)
    (tmp_path / "link").symlink_to("file")
    ompstack("-o", tmp_path / "link", hung.pid)
    assert (tmp_path / "file").read_text().startswith(f"process {hung.pid}")
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o640
    assert ompstack("-o", "/dev/stdout", hung.pid).stdout.startswith(f"process {hung.pid}")


def test_output_survives_failures(hung, tmp_path):
    old = tmp_path / "report"
    old.write_text("precious")
    refusal("-o", old, 2**31 - 1)
    assert "would overwrite" in refusal("-o", old, old, status=64)
    assert "Make its directory" in refusal("-o", tmp_path / "absent/report", hung.pid)
    limited = run("prlimit", "--fsize=100", products.OMPSTACK, "-o", old, hung.pid, status=2)
    assert "File too large" in limited.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_full_disk(hung, kernel_core, tmp_path):
    assert "No space left on device. Free some" in refusal("-o", "/dev/full", hung.pid)
    script = """mount -t tmpfs -o size=8k tmpfs "$1" && cd "$1" && echo precious >report
                "$2" --json -o report "$3"; echo $?; ls -A; cat report"""
    result = run(*unshare("--mount"), "sh", "-c", script, "sh", tmp_path, products.OMPSTACK,
                 kernel_core)
    assert result.stdout.split() == ["2", "report", "precious"]
    assert "No space left on device" in result.stderr


def test_closed_pipe(hung):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([products.OMPSTACK, str(hung.pid)], stdout=writer,
                            stderr=subprocess.PIPE, text=True, env=environment())
    os.close(writer)
    assert result.returncode == 2 and "Broken pipe" in result.stderr
    hung.wait_until_asleep()
