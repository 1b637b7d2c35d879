"""`make install` and `make uninstall` under DESTDIR, as a packager runs them."""

import os
from pathlib import Path

from harness import products, run

PROMISED = {
    "bin/ompstack",
    "include/gompd/gompd-agent.h",
    "include/gompd/gompd.h",
    "include/gompd/omp-tools.h",
    "include/gompd/ompd-types.h",
    "lib/gompd/gompd-agent.so",
    "lib/libgompd-agent.so",
    "lib/libompd.so",
    "lib/libompd.so.1",
    "lib/pkgconfig/gompd.pc",
    "share/bash-completion/completions/ompstack",
    "share/gompd/gompd-gdb.py",
    "share/gompd/profile.schema.json",
    "share/gompd/report.schema.json",
    "share/man/man1/ompstack.1",
    "share/man/man3/libompd.3",
}


def make(target, stage, **options):
    # Whatever this build was configured with, these are the directories that get used.
    directories = ["prefix=/usr", "exec_prefix=/usr", "libdir=/usr/lib"]
    return run("make", "-C", products.BUILD, target, f"DESTDIR={stage}", *directories,
               env={"MAKEFLAGS": None}, **options)


def files_under(root):
    return {str(Path(directory, name).relative_to(root))
            for directory, _, names in os.walk(root) for name in names}


def test_install_twice_then_uninstall(tmp_path):
    make("install", tmp_path)
    make("install", tmp_path)
    installed = files_under(tmp_path / "usr")
    assert PROMISED <= installed
    assert files_under(tmp_path) == {f"usr/{path}" for path in installed}

    # LLVM has an omp-tools.h and a Python package ompd too, so ours lie under our own name.
    others = [path for path in installed if "gompd" not in path and "ompstack" not in path]
    assert all(Path(path).name.startswith("libompd.") for path in others)

    make("uninstall", tmp_path)
    assert files_under(tmp_path) == set()


def test_installed_files_name_the_directories_given_to_make(tmp_path):
    make("install", tmp_path)

    def pkg_config(*options):
        return run("pkg-config", *options, tmp_path / "usr/lib/pkgconfig/gompd.pc").stdout.split()

    assert pkg_config("--dont-define-prefix", "--variable=agent") == ["/usr/lib/libgompd-agent.so"]
    assert pkg_config("--dont-define-prefix", "--cflags") == ["-I/usr/include/gompd"]
    assert f"-L{tmp_path}/usr/lib" in pkg_config("--define-prefix", "--libs")
    archives = list(tmp_path.rglob("*.la"))
    assert len(archives) > 1
    for archive in archives:
        assert f"libdir='/{archive.parent.relative_to(tmp_path)}'" in archive.read_text()


def test_another_projects_libompd_is_left_alone(tmp_path):
    foreign = tmp_path / "usr/lib/libompd.so"
    foreign.parent.mkdir(parents=True)
    foreign.write_text("another library")

    assert "another --prefix or --libdir" in make("install", tmp_path, status=2).stderr
    assert files_under(tmp_path) == {"usr/lib/libompd.so"}
    make("uninstall-libLTLIBRARIES", tmp_path)
    assert foreign.read_text() == "another library"
