"""What fetch.sh provides, and running programs on other architectures and C libraries."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import Unavailable, products

from .emulated_core import DebugStub, write_core

MAJORS = range(7, 17)


def fetched(*names):
    directory = Path(os.environ.get("GOMPD_MATRIX", products.BUILD / "matrix")).resolve()
    if not directory.joinpath(*names).exists():
        raise Unavailable(f"{directory} lacks {'/'.join(names)}; `./dev test --all` fetches it")
    return directory.joinpath(*names)


def stripped(name):
    """The directory of a libgomp.so.1 without symbols."""
    return fetched("stripped", str(name))


def unstripped(name):
    return fetched("debug", str(name))


def installed(command):
    if not shutil.which(command):
        raise Unavailable(f"{command} is not installed; `./dev test --all` installs it")
    return command


def loader_flags(loader):
    """Link flags for a program that runs on this dynamic linker and the libraries beside it."""
    return [f"-Wl,--dynamic-linker={loader}", f"-Wl,--disable-new-dtags,-rpath,{loader.parent}"]


@dataclass(frozen=True)
class Emulated:
    """An architecture that runs under qemu-user."""

    name: str
    triplet: str

    @property
    def compiler(self):
        return f"{self.triplet}-gcc"

    @property
    def sysroot(self):
        return Path("/usr", self.triplet)

    @property
    def emulator(self):
        return [installed(f"qemu-{self.name}"), "-L", self.sysroot]

    def run_to_core(self, start, program, *args, env=None, libgomp=None):
        """Runs a program until it is ready and asleep.  Returns its output and its core."""
        # qemu-user writes no core for RISC-V.  Its debug stub gives the registers for one.
        stub = ["-g", "stub"] if self.name == "riscv64" else []
        guest_env = ["-E", f"LD_LIBRARY_PATH={libgomp}"] if libgomp else []
        target = start(*self.emulator, *stub, *guest_env, program, *args, env=env, ready=False)
        # The emulator's own core is of no use, so keep it small.
        Path(f"/proc/{target.pid}/coredump_filter").write_text("0")
        if stub:
            with DebugStub(target.directory / "stub") as debugger:
                _wait_until_parked(target)
                return target.output, write_core(target, debugger, program)
        _wait_until_parked(target)
        target.kernel_core()
        (core,) = target.directory.glob("qemu_*.core")
        return target.output, core


def _wait_until_parked(target):
    target.wait_for_output(r"^READY")
    target.wait_until_asleep()


EMULATED = {name: Emulated(name, triplet) for name, triplet in [
    ("aarch64", "aarch64-linux-gnu"), ("ppc64le", "powerpc64le-linux-gnu"),
    ("riscv64", "riscv64-linux-gnu"), ("s390x", "s390x-linux-gnu")]}

# These programs run natively, on the cross compiler's libraries.
I686_COMPILER = "i686-linux-gnu-gcc"
I686_FLAGS = loader_flags(Path("/usr/i686-linux-gnu/lib/ld-linux.so.2"))
