"""What ./dev does about missing packages.  The package tools, id and sudo are stand-ins."""

import shutil

import pytest

from harness import products, run

ADVICE = f"micromamba env create -f {products.SOURCE}/environment.yml"
REAL = "awk bash comm dirname env paste realpath sed sort".split()
DEBIAN = {"dpkg-query": "echo installed gcc", "apt-get": 'echo "$@" >>"$LOG"'}
ALLOWS = '[ "$1" = --list ] || exec "$@"'
REFUSES = '[ "$1" = --list ] || echo incident >>"$LOG"; exit 1'


def conda_environment(directory, *groups):
    (directory / "conda-meta").mkdir(parents=True)
    for group in groups:
        for line in run(products.SOURCE / "build-aux/conda-packages", group).stdout.splitlines():
            (directory / "conda-meta" / f"{line.split()[0]}-1.0-0.json").touch()
    return directory


@pytest.fixture
def install(tmp_path):
    def install(*groups, tools, status, conda=None):
        """Returns what an ordinary user is told, and what the stand-ins were asked to do."""
        for name in REAL:
            (tmp_path / name).symlink_to(shutil.which(name))
        for name, script in {"id": "echo 1000", **tools}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "log").touch()
        result = run(products.SOURCE / "build-aux/install-packages", *groups, status=status,
                     env={"PATH": tmp_path, "LOG": tmp_path / "log", "CONDA_PREFIX": conda})
        return result.stdout + result.stderr, (tmp_path / "log").read_text()

    return install


@pytest.mark.parametrize("tools, status", [(DEBIAN, 1), ({**DEBIAN, "sudo": REFUSES}, 1), ({}, 0)],
                         ids=["no sudo", "sudo refuses", "not Debian"])
def test_without_root_conda_forge_is_advised(install, tools, status):
    told, done = install("build", tools=tools, status=status)
    assert ADVICE in told and "libdw-dev" in told
    assert done == ""


def test_sudo_installs_what_some_other_conda_environment_lacks(install, tmp_path):
    told, done = install("build", tools={**DEBIAN, "sudo": ALLOWS}, status=0,
                         conda=conda_environment(tmp_path / "base"))
    assert ADVICE not in told
    assert "libdw-dev" in done.split() and "gcc" not in done.split()


def test_our_environment_stands_in_for_debians_packages(install, tmp_path):
    conda = conda_environment(tmp_path / "gompd", "build", "test")
    assert install("build", "test", tools=DEBIAN, status=0, conda=conda) == ("", "")


def test_an_environment_that_only_builds_is_not_enough_to_test(install, tmp_path):
    conda = conda_environment(tmp_path / "gompd", "build")
    told, _ = install("build", "test", tools=DEBIAN, status=1, conda=conda)
    assert {"gdb", "pytest"} <= set(told.split()) and "apt-get" not in told
