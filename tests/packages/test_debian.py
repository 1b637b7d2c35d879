"""Builds the Debian package from the tarball, installs it in private, and uses it."""

import os
import platform
import re
import shutil

import pytest

from harness import Unavailable, compile_program, products, run
from harness.ompstack import kinds
from release.main_job import (CLEAN, HANG, LOCK_ORDER, await_deadlock, check_hang,
                              check_run_report, only_process)

BUILD_TIMEOUT = 3600
# What Ubuntu adds to Debian's flags.
UBUNTU = {"DEB_BUILD_OPTIONS": f"optimize=+lto parallel={os.cpu_count()}",
          "DEB_CFLAGS_APPEND": "-fstack-clash-protection -fno-omit-frame-pointer"
          + (" -fcf-protection" if platform.machine() == "x86_64" else ""),
          "DEB_CPPFLAGS_SET": "-Wdate-time -D_FORTIFY_SOURCE=3",
          "DEB_LDFLAGS_APPEND": "-Wl,-Bsymbolic-functions"}
# Whatever is written under these directories stays in the namespace's memory.
OVERLAY = """
mount -t tmpfs layers "$0"
for name in etc usr var; do
    mkdir "$0/$name" "$0/$name.work"
    mount -t overlay overlay -o "lowerdir=/$name,upperdir=$0/$name,workdir=$0/$name.work" /$name
done
echo READY $$
exec cat
"""
IS_LOADED = "python import sys; print('gompd is loaded:', 'gompd' in sys.modules)"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """As the manual says to build it."""
    directory = tmp_path_factory.mktemp("debian")
    run("make", "dist", cwd=products.BUILD, env=CLEAN, timeout=BUILD_TIMEOUT)
    (tarball,) = products.BUILD.glob("gompd-*.tar.gz")
    run("tar", "xf", tarball, cwd=directory)
    tarball.unlink()
    (source,) = directory.iterdir()
    shutil.copytree(source / "packaging/debian", source / "debian")
    run("dpkg-buildpackage", "-b", "--no-sign", cwd=source, env={**CLEAN, **UBUNTU},
        timeout=BUILD_TIMEOUT)
    shutil.rmtree(source)
    (built,) = directory.glob(f"{source.name.replace('-', '_')}-*.deb")
    return built


class System:
    """This machine with the package installed, as only a mount namespace of its own sees it."""

    def __init__(self, start, layers, package):
        if os.geteuid() != 0:
            raise Unavailable("installing the Debian package, even in private, takes root")
        holder = start("unshare", "--mount", "sh", "-ec", OVERLAY, layers)
        self._start = start
        self._enter = ["nsenter", "--mount", "--target", holder.pid, f"--wd={holder.directory}"]
        self.run("dpkg", "--install", package)

    def run(self, *argv, **options):
        return run(*self._enter, *argv, env=CLEAN, **options)

    def await_deadlock(self, pid):
        return await_deadlock(*self._enter, "/usr/bin/ompstack", pid, env=CLEAN)

    def start(self, *argv):
        return self._start(*self._enter, *argv, env=CLEAN)

    def gdb(self, *arguments, commands):
        words = [word for command in commands for word in ("-ex", command)]
        done = self.run("gdb", "-nh", "-batch", *words, *arguments)
        return done.stdout + done.stderr


@pytest.fixture(scope="module")
def system(start_for_module, tmp_path_factory, package):
    return System(start_for_module, tmp_path_factory.mktemp("layers"), package)


@pytest.fixture(scope="module")
def hung(system):
    target = system.start(compile_program(HANG, "-O0"))
    system.await_deadlock(target.pid)
    return target


def test_lintian(package):
    run("lintian", "--fail-on", "error,warning", package, timeout=BUILD_TIMEOUT)


def test_it_depends_on_the_libraries_that_are_loaded_later(package):
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert re.search(r"\blibcapstone\d", depends) and re.search(r"\blibarchive\d", depends)


def test_ompstack(system, hung):
    check_hang(system.await_deadlock(hung.pid))
    cycle = system.start(compile_program(LOCK_ORDER))
    assert "wait-cycle" in kinds(system.await_deadlock(cycle.pid))


def test_a_compressed_core(system, hung, tmp_path):
    run("sh", "-ec", 'gzip -1 <"$0" >core.gz', hung.gcore(), cwd=tmp_path)
    output = system.run("/usr/bin/ompstack", "--json", tmp_path / "core.gz").stdout
    check_hang(only_process(output))


def test_run_with_the_agent(system, tmp_path):
    system.run("/usr/bin/ompstack", "run", "--json", "-o", tmp_path / "report.json", "--",
               compile_program(HANG, "-O0"), status=124)
    check_run_report(tmp_path / "report.json")


def test_no_preload_is_hardened_or_optimized_in_a_way_that_it_refuses(system):
    def symbols(name):
        return system.run("sh", "-c", f"nm --dynamic /usr/lib/*/gompd/{name}").stdout

    assert "__stack_chk_fail" in symbols("libgompd-inspect.so")
    assert "__stack_chk_fail" not in symbols("gompd-run.so")
    assert symbols("gompd-agent.so").count("@@") == \
        run("nm", "--dynamic", products.AGENT).stdout.count("@@") > 0


@pytest.mark.parametrize("more", [[], ["source /usr/share/gompd/gompd-gdb.py"]])
def test_gdb_attaches(system, hung, more):
    output = system.gdb("-p", hung.pid, commands=[IS_LOADED, *more, "omp why"])
    assert "gompd is loaded: True" in output and "Another gompd" not in output
    assert "DEADLOCK" in output and "total_lock" in output


def test_gdb_reads_a_core(system, hung):
    assert "DEADLOCK" in system.gdb(compile_program(HANG, "-O0"), hung.gcore(),
                                    commands=["omp why"])


def test_gdb_runs_with_the_agent(system):
    output = system.gdb(compile_program(HANG, "-O0"),
                        commands=["set omp agent on", "omp break parallel-begin", "run"])
    assert "OpenMP event parallel-begin" in output


def test_gdb_is_as_before_for_another_program(system):
    assert system.gdb("/bin/true", commands=[IS_LOADED]) == "gompd is loaded: False\n"


def test_a_gdb_without_python_says_nothing(system, tmp_path):
    run("sh", "-ec", "apt-get download gdb-minimal; dpkg-deb --extract *.deb .", cwd=tmp_path)
    done = system.run(tmp_path / "usr/bin/gdb", "-nh", "-batch", compile_program(HANG, "-O0"))
    assert done.stdout + done.stderr == ""


def test_a_client_links_it_and_llvms_tools_do_not_find_it(system, hung, tmp_path):
    client = tmp_path / "list-teams"
    system.run("sh", "-ec", f"gcc /usr/share/doc/gompd/docs/list-teams.c -o {client} "
               "$(pkg-config --cflags --libs gompd libdw)")
    assert "level 2: team of 3" in system.run(client, hung.pid).stdout
    load = "import ctypes; ctypes.CDLL('libompd.so').gompd_freeze"
    assert "libompd.so" in system.run("/usr/bin/python3", "-c", load, status=1).stderr


def test_removal_leaves_nothing(start, tmp_path, package):
    system = System(start, tmp_path, package)
    assert "omp why" in system.gdb(commands=["omp"])
    system.run("dpkg", "--remove", "gompd")
    written = [tmp_path / "etc", tmp_path / "usr"]
    assert system.run("find", *written, "-name", "*ompd*", "-o", "-name", "ompstack*").stdout == ""
