"""The conda package in a fresh environment, and building in the one of environment.yml."""

import re

import pytest

from harness import compile_program, products, run
from live.matrix.platforms import installed
from release.main_job import (CLEAN, HANG, ask_gdb_why, await_deadlock, check_client, check_hang,
                              check_run_report, library_named_by_agent, only_process, pkg_config,
                              start_cycle)

BUILD_TIMEOUT = 3600


def micromamba(*arguments, **options):
    return run(installed("micromamba"), *arguments, env=CLEAN, timeout=BUILD_TIMEOUT, **options)


def create(prefix, *arguments):
    micromamba("create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", *arguments,
               "--channel", "conda-forge")
    return prefix


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """With llvm-openmp, which has a libompd.so too, and without the builder's files."""
    work = tmp_path_factory.mktemp("builder")
    builder = create(work / "builder", "rattler-build")
    micromamba("run", "--prefix", builder, "rattler-build", "build", "--channel", "conda-forge",
               "--recipe", products.SOURCE / "packaging/conda", "--output-dir", work / "channel")
    prefix = create(tmp_path_factory.mktemp("conda") / "env", "gompd", "llvm-openmp",
                    "--channel", work / "channel")
    run("rm", "-r", work)
    return prefix


@pytest.fixture
def cycle(start, prefix):
    return start_cycle(start, prefix)


def test_a_hang_and_its_compressed_core(prefix, start):
    target = start(compile_program(HANG, "-O0"), env={"OMP_WAIT_POLICY": "passive"})
    check_hang(await_deadlock(prefix / "bin/ompstack", target.pid))
    core = target.gcore()
    run("zstd", core)
    check_hang(only_process(run(prefix / "bin/ompstack", "--json", f"{core}.zst").stdout))


def test_run_with_the_agent(prefix, tmp_path):
    result = run(prefix / "bin/ompstack", "run", "--json", "-o", tmp_path / "report.json", "--",
                 compile_program(HANG, "-O0"), status=124)
    assert "cannot find" not in result.stderr
    check_run_report(tmp_path / "report.json")


def test_gdb(prefix, cycle):
    assert "[wait-cycle]" in ask_gdb_why(prefix, cycle.pid)


def test_the_agent_names_our_library_and_not_llvms(prefix, start):
    assert f'"{prefix}/lib/gompd/libompd.so"' in library_named_by_agent(start, prefix)
    assert b"gompd_freeze" not in (prefix / "lib/libompd.so").read_bytes()


def test_a_client_links_our_library_and_not_llvms(prefix, cycle, tmp_path):
    check_client(cycle, tmp_path, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib",
                 *pkg_config(prefix, "--cflags", "--libs", "gompd"), "-ldw")


def test_dev_builds_and_tests_in_the_environment(tmp_path):
    prefix = create(tmp_path / "env", "--file", products.SOURCE / "environment.yml")
    source = tmp_path / "source"
    run("git", "clone", "--quiet", products.SOURCE, source)
    assert "DEADLOCK" in micromamba("run", "--prefix", prefix, "./dev", "demo", cwd=source).stdout
    micromamba("run", "--prefix", prefix, "./dev", "test", "tests/live/gdb/test_gdb_loading.py",
               cwd=source)
    libraries = dict(re.findall(r"(\S+) => (\S+)",
                                run("ldd", source / "build/ompstack", env=CLEAN).stdout))
    for name in "libdw.so.1", "libelf.so.1", "libyajl.so.2", "libz.so.1":
        assert libraries[name] == f"{prefix}/lib/{name}"
