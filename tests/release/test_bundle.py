"""`./dev bundle`: for an ordinary user of an old system, and moved to an awkward place."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import Unavailable, compile_program, products, run
from harness.commands import fetched
from harness.compiler import build_id, build_once
from harness.ompstack import kinds
from live.lldb.lldb_driver import lldb
from live.matrix.platforms import installed, on_glibc, stripped
from live.ompstack.ompstack_support import unshare
from release.main_job import (HANG, LOCK_ORDER, ask_gdb_why, await_deadlock, check_client,
                              check_hang, check_run_report, library_named_by_agent, only_process,
                              pkg_config, start_cycle)

BUILD_TIMEOUT = 1800
NOBODY = 65534
BUNDLED = "lib/gompd/bundled"
SHOW_MAPS = "cat /proc/$PPID/maps"  # the debugger's own
PRELOADS = {"gompd-agent.so", "gompd-mpi.so", "gompd-run.so"}


@pytest.fixture(scope="module")
def tarball():
    if "GOMPD_TEST_BUNDLE" in os.environ:
        return Path(os.environ["GOMPD_TEST_BUNDLE"])
    # None of these may reach the build.
    modules = {"CC": "false", "CFLAGS": "--bad", "PKG_CONFIG": "false", "MAKEFLAGS": "--question"}
    output = run(products.SOURCE / "dev", "bundle", env=modules, timeout=BUILD_TIMEOUT).stdout
    return Path(output.splitlines()[-1])


def unpack(tarball, directory):
    directory.mkdir(parents=True)
    run("tar", "-xf", tarball, "-C", directory, "--strip-components=1")
    return directory


def break_libraries(bundle, directory):
    """For LD_LIBRARY_PATH: a file that cannot serve, under the name of each library."""
    directory.mkdir()
    empty = build_once("empty.so", ["gcc", "-shared", "-xc", os.devnull])
    for name in "libyajl.so.2", *os.listdir(bundle / BUNDLED):
        shutil.copy(empty, directory / name)


class OldSystem:
    """A root with only glibc 2.28, GCC 8's libgomp, some programs, and a bundle that is root's."""

    ompstack = "/bin/ompstack"
    env = {"LD_LIBRARY_PATH": "/modules", "TMPDIR": None, "OMP_WAIT_POLICY": "passive",
           "OMP_NESTED": "true"}

    def __init__(self, root, tarball, start):
        self.root = root
        root.chmod(0o755)
        shutil.copytree(fetched("glibc", "2.28", "lib64"), root / "lib64", symlinks=True)
        shutil.copy(stripped(8) / "libgomp.so.1", root / "lib64")
        break_libraries(unpack(tarball, root / "shared tools/gompd"), root / "modules")
        for name in "bin", "proc", "tmp":
            (root / name).mkdir()
        (root / "tmp").chmod(0o1777)
        (root / "bin/ompstack").symlink_to("/shared tools/gompd/bin/ompstack")
        script = 'mount --rbind /proc "$0/proc"; echo READY $$; exec cat'
        self.holder = start(*unshare("--mount"), "sh", "-ec", script, root).pid

    def install(self, source):
        flags = [*on_glibc("2.28"), "-Wl,--dynamic-linker=/lib64/ld-linux-x86-64.so.2"]
        program = compile_program(source, "-O0", *flags)
        shutil.copy(program, self.root / "bin")
        return f"/bin/{program.name}"

    def enter(self, directory=None):
        """The words that start a command there, as an ordinary user."""
        root = f"/proc/{self.holder}/root{self.root}"
        return ["nsenter", f"--target={self.holder}", "--mount", f"--root={root}",
                f"--wd={directory or root + '/tmp'}", f"--setuid={NOBODY}", f"--setgid={NOBODY}"]

    def run(self, *arguments, **options):
        return run(*self.enter(), self.ompstack, *arguments, env=self.env, **options)

    def hang(self, start, source, **options):
        """Returns the program and its report.  It stays in the target's directory, for a core."""
        target = start(*self.enter("."), self.install(source), env=self.env, **options)
        target.directory.chmod(0o777)
        assert Path(f"/proc/{target.pid}").stat().st_uid == NOBODY
        assert "libc-2.28.so" in Path(f"/proc/{target.pid}/maps").read_text()
        return target, await_deadlock(*self.enter(), self.ompstack, target.pid, env=self.env)


@pytest.fixture(scope="module")
def old(tarball, tmp_path_factory, start_for_module):
    if os.geteuid() != 0:
        raise Unavailable("only root can start a program as another user")
    return OldSystem(tmp_path_factory.mktemp("root"), tarball, start_for_module)


def test_a_hang_on_glibc_2_28(old, start):
    check_hang(old.hang(start, HANG)[1])


def test_capstone_proves_the_holders_on_glibc_2_28(old, start):
    assert kinds(old.hang(start, LOCK_ORDER)[1]) == ["wait-cycle"]


def test_run_on_glibc_2_28(old):
    old.run("run", "--json", "-o", "/tmp/run.json", "--", old.install(HANG), status=124)
    check_run_report(old.root / "tmp/run.json")


def test_run_reports_a_crash_on_glibc_2_28(old):
    result = old.run("run", "--", old.install("matrix/overflows.c"), "recursion_in_first_worker",
                     status=None)
    assert "[stack-overflow]" in result.stderr


def test_profile_on_glibc_2_28(old, start):
    target, _ = old.hang(start, HANG)
    assert "total_lock" in old.run("profile", "--duration", "0.5", target.pid).stdout


def test_compressed_cores_on_glibc_2_28(old, start):
    target, _ = old.hang(start, HANG, dumps_core=True)
    os.kill(target.pid, signal.SIGQUIT)
    core = Path(shutil.move(target.kernel_core(), old.root / "tmp/core"))
    plain = only_process(old.run("--json", "/tmp/core").stdout)
    check_hang(plain, "crash")
    for compressor in "zstd", "xz", "lz4", "gzip":
        run("sh", "-c", '"$0" -1 <"$1" >"$1.$0"', installed(compressor), core)
        unpacked = only_process(old.run("--json", f"/tmp/core.{compressor}").stdout)
        assert (unpacked["threads"], unpacked["findings"]) == (plain["threads"], plain["findings"])


@pytest.fixture(scope="module")
def moved(tarball, tmp_path_factory):
    """A link to a bundle that has been used, and then moved."""
    directory = tmp_path_factory.mktemp("moved")
    first = unpack(tarball, directory / "first")
    run("gdb", "-nx", "-batch", "-x", first / "share/gompd/gompd-gdb.py",
        env={"PYTHONDONTWRITEBYTECODE": None})
    (directory / "link").symlink_to(first.rename(directory / "my tools"))
    return directory / "link"


@pytest.fixture
def cycle(start, moved):
    return start_cycle(start, moved)


def mapped_from(bundle, maps):
    return {Path(path).name for path in re.findall(rf"{re.escape(str(bundle.resolve()))}/.*", maps)}


def lldb_session(bundle, pid):
    script = f'"{bundle.resolve()}/share/gompd/gompd_lldb.py"'
    return "".join(lldb("omp why", f"platform shell {SHOW_MAPS}", arguments=["-p", pid],
                        script=script).values())


@pytest.mark.parametrize("debugger", ["gdb", "newest gdb", "lldb"])
def test_debuggers_get_no_library_that_they_might_have_themselves(moved, cycle, debugger):
    if debugger == "lldb":
        output = lldb_session(moved, cycle.pid)
    else:
        gdb = "gdb" if debugger == "gdb" else fetched("gdb", "bin/gdb")
        output = ask_gdb_why(moved, cycle.pid, "-ex", f"shell {SHOW_MAPS}", gdb=gdb)
    assert "DEADLOCK" in output and "[wait-cycle]" in output
    loaded = {name.partition(".")[0] for name in mapped_from(moved, output)}
    assert loaded - {"libompd"} == {"libgompd-inspect", "libcapstone"}


def test_the_agent_names_the_moved_library(moved, start):
    assert f'"{moved.resolve()}/lib/libompd.so' in library_named_by_agent(start, moved)


def test_run_gives_a_program_nothing_but_the_preloads(moved):
    def variables(*launcher):
        return set(run(*launcher, "env", "-0").stdout.split("\0"))

    launcher = moved / "bin/ompstack", "run", "--"
    changed = {entry.partition("=")[0] for entry in variables(*launcher) ^ variables()}
    assert changed == {"LD_PRELOAD", "ASAN_OPTIONS", "OMPSTACK_RUN_SIGTERM", "OMPSTACK_RUN_SOCKET"}
    assert mapped_from(moved, run(*launcher, "cat", "/proc/self/maps").stdout) == PRELOADS


def test_the_systems_debuginfod_client_works_beside_our_libraries(moved, start, tmp_path):
    program = compile_program(HANG, "-O0")
    served = tmp_path / "buildid" / build_id(program)
    served.mkdir(parents=True)
    run("strip", "-o", tmp_path / "hang", program)
    shutil.copy(program, served / "debuginfo")
    env = {"DEBUGINFOD_URLS": tmp_path.as_uri(), "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
    target = start(tmp_path / "hang")
    check_hang(await_deadlock(moved / "bin/ompstack", "--debuginfod", target.pid, env=env))


def test_a_client_builds_with_pkg_config(moved, cycle, tmp_path):
    (libdir,) = pkg_config(moved, "--variable=libdir", "gompd")
    assert Path(libdir).samefile(moved / "lib")
    check_client(cycle, tmp_path, *pkg_config(moved, "--cflags", "--libs", "gompd", "libdw"),
                 f"-Wl,-rpath,{libdir}")


def test_manuals_and_licences(moved):
    for page in "man1/ompstack.1", "man3/libompd.3":
        assert ".SH SYNOPSIS" in (moved / "share/man" / page).read_text()
    # A library that is new here may bring terms that the README does not meet.
    packages = {"bzip2", "elfutils", "libarchive", "libcapstone", "libgcc", "liblzma", "libzlib",
                "lz4-c", "yajl", "zstd"}
    table = (moved / "README").read_text().rpartition("\n\n")[2]
    assert {line.split()[0] for line in table.splitlines()} == packages
    licences = moved / "share/doc/gompd/licenses"
    for package in packages:
        assert any(path.is_file() for path in (licences / package).rglob("*")), package
    for package in "elfutils", "libgcc":
        assert "Version 3, 29 June 2007" in (licences / package / "COPYING-GPLV3").read_text()
        assert any("sha256" in path.read_text() for path in (licences / package).rglob("*.yaml"))


SOUND = "int puts(const char *); int f(void) { return puts(WORD); }"
CANNOT_TRAVEL = {
    "needs glibc 2.30": ["-Dputs=gettid", "-w"],
    "needs libz.so.1, which it would not find": ["-Wl,--no-as-needed", "-lz"],
    "has a RUNPATH": ["-Wl,--enable-new-dtags,-rpath,$ORIGIN"],
    "seeks libraries in /usr/local/lib": ["-Wl,--disable-new-dtags,-rpath,/usr/local/lib"],
    "holds the build path /was/here": ["-UWORD", '-DWORD="/was/here/file.c"'],
}


@pytest.mark.parametrize("fault", [None, *CANNOT_TRAVEL])
def test_the_build_refuses_what_cannot_travel(tmp_path, fault):
    run("gcc", "-shared", "-fPIC", '-DWORD=""', "-xc", "-", "-o", tmp_path / "library.so",
        *CANNOT_TRAVEL.get(fault, []), input=SOUND)
    result = run(products.SOURCE / "packaging/bundle/check", tmp_path, "2.28", "/was/here",
                 status=1 if fault else 0)
    assert [fault in line for line in result.stderr.splitlines()] == ([True] if fault else [])
