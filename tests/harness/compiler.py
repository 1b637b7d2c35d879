"""Compiling the programs in tests/programs, each once in a run."""

import atexit
import fcntl
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from . import products
from .commands import Unavailable, run

_COMPILERS = {".c": "gcc", ".cc": "g++", ".cpp": "g++", ".f90": "gfortran", ".F90": "gfortran"}
# Debian's defaults, but not conda-forge's.  Tests swap libgomp through LD_LIBRARY_PATH.
_LINKING = "-Wl,--build-id,--enable-new-dtags"
_ALLOW_PTRACE = products.SOURCE / "examples/allow_ptrace.c"


def scratch_directory():
    """A directory that lasts for this run, and that pytest's parallel workers inherit."""
    if "GOMPD_TEST_SCRATCH" not in os.environ:
        os.environ["GOMPD_TEST_SCRATCH"] = tempfile.mkdtemp(prefix="gompd-test-")
        atexit.register(shutil.rmtree, os.environ["GOMPD_TEST_SCRATCH"], ignore_errors=True)
    return Path(os.environ["GOMPD_TEST_SCRATCH"])


def build_once(name, command):
    """Runs a compiler's command with `-o` and a file called `name`; returns that file."""
    command = [str(word) for word in command]
    if not shutil.which(command[0]):
        raise Unavailable(f"{command[0]} is not installed")
    directory = scratch_directory() / hashlib.sha256(repr(command).encode()).hexdigest()[:16]
    directory.mkdir(exist_ok=True)
    output, done = directory / name, directory / ".done"
    with open(directory / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            run(*command, "-o", output, cwd=directory)
            done.touch()
    return output


def compile_program(source, *flags, openmp=True, compiler=None, name=None, traceable=True):
    """Compiles `source`, a path under tests/programs or an absolute one; returns the result.

    `flags` follow `-g -O2 -fopenmp`, so they can override those, and can name libraries or more
    sources.  `traceable` links an object for this machine that lets Yama allow a debugger.
    """
    source = products.PROGRAMS / source
    command = [compiler or _COMPILERS[source.suffix], "-g", "-O2", _LINKING]
    command += ["-fopenmp" if openmp else "-pthread"]
    command += [f"-I{products.INCLUDE}", f"-I{products.PROGRAMS}", source]
    if traceable:
        command += [build_once("allow_ptrace.o", ["gcc", "-O2", "-fPIC", "-c", _ALLOW_PTRACE])]
    return build_once(name or source.stem, [*command, *flags])


def llvm_runtime():
    """The file of LLVM's OpenMP runtime."""
    library = Path(run("gcc", "-print-file-name=libomp.so.5").stdout.strip())
    if not library.is_absolute():
        raise Unavailable("LLVM's libomp is not installed (Debian and Ubuntu: libomp-dev)")
    return library


def build_id(file):
    """In hexadecimal."""
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", file).stdout)
    if not found:
        raise Unavailable(f"{file} has no build id; a distribution's libraries do")
    return found[1]


def with_another_build_id(file):
    """The file's contents, as if from another build."""
    own = bytes.fromhex(build_id(file))
    return Path(file).read_bytes().replace(own, own[::-1])
