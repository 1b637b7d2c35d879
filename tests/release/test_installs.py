"""Installs as a user does, deletes the source, and uses what is left."""

import re
import shutil

import pytest

from harness import Unavailable, compile_program, products, run
from release.main_job import CLEAN, HANG, await_deadlock, check_hang, check_run_report

BUILD_TIMEOUT = 900
# These builds are used once.  Without optimization or dependency files they take half the time.
QUICKLY = "--disable-dependency-tracking CFLAGS=-O0"


def shell(script, cwd, **env):
    return run("sh", "-ec", script, cwd=cwd, env={**CLEAN, **env}, timeout=BUILD_TIMEOUT).stdout


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    shell("make dist", products.BUILD)
    (made,) = products.BUILD.glob("gompd-*.tar.gz")
    return shutil.move(str(made), directory)


def test_tarball_holds_no_build_product(tarball):
    names = run("tar", "tf", tarball).stdout.splitlines()
    assert any(name.endswith("/configure") for name in names)
    assert [name for name in names if re.search(r"\.(o|lo|la|Po|pyc)$", name)] == []


def need_git_checkout():
    if not (products.SOURCE / ".git").exists():
        raise Unavailable("this source tree is not a git checkout")


def test_tarball_lacks_no_source(tarball):
    need_git_checkout()
    packed = {name.partition("/")[2] for name in run("tar", "tf", tarball).stdout.splitlines()}
    assert set(shell("git ls-files", products.SOURCE).splitlines()) - packed == {".gitignore"}


def install_from_tarball(tarball, source, prefix, options=""):
    source.mkdir()
    shell(f"tar xf {tarball} --strip-components=1; mkdir objects; cd objects;"
          f"../configure --prefix={prefix} {QUICKLY} {options}; make -j2; make install", source)


def build_with_demo(source):
    """`./dev demo` says little until its report, but does show the compiler's errors."""
    file = source / "src/ompstack/main.c"
    text = file.read_text()
    file.write_text(text + "#error planted\n")
    failed = run("./dev", "demo", cwd=source, env=CLEAN, status=2, timeout=BUILD_TIMEOUT)
    assert re.search(r"main\.c:\d+:\d+: error: .*planted", failed.stderr)
    assert len((failed.stdout + failed.stderr).splitlines()) < 15

    file.write_text(text)
    progress, _, report = shell("./dev demo 2>&1", source).partition("$ ompstack ")
    assert len(progress.splitlines()) < 6
    assert "DEADLOCK" in report


def install_from_git(source, prefix):
    need_git_checkout()
    run("git", "clone", "--quiet", f"file://{products.SOURCE}", source)
    shell(f"autoreconf -i; ./configure --prefix={prefix} {QUICKLY}", source)
    build_with_demo(source)
    shell("make install", source)
    assert shell("git status --porcelain", source) == "", ".gitignore lacks a built file"


@pytest.fixture(scope="module", params=["tarball", "git"])
def prefix(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    source, prefix = directory / "source", directory / "prefix"
    if request.param == "git":
        install_from_git(source, prefix)
    else:
        install_from_tarball(request.getfixturevalue("tarball"), source, prefix)
    shutil.rmtree(source)
    return prefix


@pytest.fixture
def hung(start, prefix):
    target = start(compile_program(HANG, "-O0"), env=CLEAN)
    await_deadlock(prefix / "bin/ompstack", target.pid, env=CLEAN)
    return target


def test_ompstack(prefix, hung):
    check_hang(await_deadlock(prefix / "bin/ompstack", hung.pid, env=CLEAN))


def test_run_with_the_agent(prefix, tmp_path):
    run(prefix / "bin/ompstack", "run", "--json", "-o", tmp_path / "report.json", "--",
        compile_program(HANG, "-O0"), env=CLEAN, status=124)
    check_run_report(tmp_path / "report.json")


def test_agent_names_the_installed_library(prefix, start):
    target = start(compile_program(HANG, "-O0"),
                   env={**CLEAN, "LD_PRELOAD": prefix / "lib/libgompd-agent.so"})
    output = run("gdb", "-nx", "-batch", "-p", target.pid, "-ex",
                 "print **(char ***)&ompd_dll_locations", env=CLEAN).stdout
    assert f'"{prefix}/lib/libompd.so' in output


def test_gdb_plugin(prefix, hung):
    output = run("gdb", "-nx", "-batch", "-p", hung.pid, "-ex",
                 f"source {prefix}/share/gompd/gompd-gdb.py", "-ex", "omp why", env=CLEAN).stdout
    assert "DEADLOCK" in output
    assert "total_lock" in output


def test_example_client_builds_as_the_manual_says(prefix, hung, tmp_path):
    manual = (products.SOURCE / "docs/writing-a-tool.md").read_text()
    command = re.search(r"^\$ (gcc (.*\\\n)*.*)", manual, re.M)[1]
    shutil.copy(products.SOURCE / "docs/list-teams.c", tmp_path)
    shell(command, tmp_path, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")

    output = run(tmp_path / "list-teams", hung.pid, env=CLEAN).stdout
    assert re.sub(r"LWP \d+", "LWP N", output) in re.sub(r"LWP \d+", "LWP N", manual)
    assert re.findall(r"level (\d): team of (\d)", output) == [("1", "2"), ("2", "3")]
    assert sorted({int(lwp) for lwp in re.findall(r"LWP (\d+)", output)}) == hung.threads()


def test_without_tools_nothing_but_libc_is_needed(tarball, tmp_path):
    prefix = tmp_path / "prefix"
    install_from_tarball(tarball, tmp_path / "source", prefix,
                         "--disable-tools PKG_CONFIG=false CXX=false PYTHON=false")
    assert not (prefix / "bin").exists()
    assert (prefix / "include/gompd/gompd.h").exists()
    for library in ("libompd.so", "libgompd-agent.so"):
        loaded = re.findall(r"(\S+) =>", run("ldd", prefix / "lib" / library).stdout)
        assert loaded == ["libc.so.6"]


def test_configure_names_all_that_is_missing_at_once(tarball, tmp_path):
    run("tar", "xf", tarball, "--strip-components=1", cwd=tmp_path)
    error = run("./configure", cwd=tmp_path, status=1,
                env={"PKG_CONFIG_LIBDIR": tmp_path / "none", "PKG_CONFIG_PATH": None}).stderr
    for name in "elfutils", "YAJL", "Capstone", "libarchive", "libdw-dev", "libyajl-dev":
        assert name in error
    assert (tmp_path / re.search(r"micromamba env create -f (\S+)", error)[1]).is_file()
