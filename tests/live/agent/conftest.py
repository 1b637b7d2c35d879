"""Programs that load libgomp late, and copies of it."""

from pathlib import Path

import pytest

from harness import compile_program, run


@pytest.fixture(scope="module")
def system_libgomp():
    return Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()).resolve()


@pytest.fixture(scope="module")
def loader():
    return compile_program("agent/loader.c", "-ldl", openmp=False)


@pytest.fixture(scope="module")
def modules(tmp_path_factory, system_libgomp):
    """module.c on the system's libgomp, and on two renamed copies as Python wheels carry."""
    directory = tmp_path_factory.mktemp("modules")
    built = {}
    for name, flags in {"plain": [], "constructor": ["-DCONSTRUCTOR"]}.items():
        original = compile_program("agent/module.c", "-shared", "-fPIC", *flags,
                                   f"-Wl,-rpath,{directory}", traceable=False)
        built[name] = original
        for copy in "AB":
            soname = f"libgomp-{copy}.so"

            def rename(source, target):
                target.write_bytes(source.read_bytes().replace(b"libgomp.so.1", soname.encode()))
                return target

            rename(system_libgomp, directory / soname)
            built[name + copy] = rename(original, directory / f"{name}{copy}.so")
    return built
