"""What fetch.sh provides, and running programs on other architectures and C libraries."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional

from harness import Target, Unavailable, compile_program, products, wait_until
from harness.commands import fetched, stat_fields

from .emulated_core import DebugStub, write_core

MAJORS = range(7, 17)
SUITES = ["trixie", "sid"]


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
    return [f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath,{loader.parent}"]


def on_glibc(version):
    """Flags for a program that is built against an older glibc, and runs on it."""
    root = fetched("glibc", version)
    return [f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-L{root}/lib64",
            "-Wl,--allow-shlib-undefined", *loader_flags(root / "lib64/ld-linux-x86-64.so.2")]


def on_debian(suite):
    """Link flags for a program that runs on the glibc and libgomp of a newer Debian."""
    return loader_flags(fetched("debian", suite, "usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"))


@dataclass(frozen=True)
class Emulated:
    """An architecture that runs under qemu-user."""

    name: str
    triplet: str
    suite: Optional[str] = None  # a newer Debian, whose libraries it runs on

    def on(self, suite):
        return replace(self, suite=suite)

    @property
    def compiler(self):
        return f"{self.triplet}-gcc"

    @property
    def sysroot(self):
        root = fetched("debian", self.suite) if self.suite else Path("/")
        return root / "usr" / self.triplet

    def build(self, source, *flags):
        return compile_program(source, products.PROGRAMS / "matrix/quit_in_place.c", *flags,
                               compiler=self.compiler, traceable=False)

    @property
    def emulator(self):
        return [installed(f"qemu-{self.name}"), "-L", self.sysroot]

    def run_to_core(self, start, program, *args, env=None, libgomp=None,
                    settle=Target.wait_until_asleep):
        """Runs a program until it is ready and `settle` returns.  Returns its output and its core.
        """
        # qemu-user writes no core for RISC-V.  Its debug stub gives the registers for one.
        stub = ["-g", "stub"] if self.name == "riscv64" else []
        guest_env = ["-E", f"LD_LIBRARY_PATH={libgomp}"] if libgomp else []
        target = start(*self.emulator, *stub, *guest_env, program, *args, env=env, ready=False)
        # The emulator's own core is of no use, so keep it small.
        Path(f"/proc/{target.pid}/coredump_filter").write_text("0")
        if stub:
            with DebugStub(target.directory / "stub") as debugger:
                _wait_until_parked(target, settle)
                return target.output, write_core(target, debugger, program)
        _wait_until_parked(target, settle)
        target.kernel_core()
        (core,) = target.directory.glob("qemu_*.core")
        return target.output, core


def _wait_until_parked(target, settle):
    target.wait_for_output(r"^READY")
    settle(target)


def wait_until_stuck(target):
    """For an emulated program, which cannot be looked at while it runs.  Waits until each thread
    sleeps with no time limit, or has spun for far longer than any of them has work."""
    futex_or_pause, spin_ticks = ("202", "34"), os.sysconf("SC_CLK_TCK") // 5
    task = Path(f"/proc/{target.pid}/task")

    def ticks(lwp):
        return int(stat_fields(lwp)[11])

    def activity(lwp):
        if (task / f"{lwp}/syscall").read_text().split()[0] in futex_or_pause:
            return (task / f"{lwp}/schedstat").read_text()
        return "spinning" if ticks(lwp) - at_start.get(lwp, 0) >= spin_ticks else None

    def is_stuck():
        with suppress(FileNotFoundError, ProcessLookupError):
            first, second = ([activity(lwp) for lwp in target.threads()] for _ in range(2))
            return all(first) and first == second

    at_start = {target.pid: ticks(target.pid)}
    wait_until(is_stuck, f"every thread of {target.program} to be stuck")


EMULATED = {name: Emulated(name, triplet) for name, triplet in [
    ("aarch64", "aarch64-linux-gnu"), ("ppc64le", "powerpc64le-linux-gnu"),
    ("riscv64", "riscv64-linux-gnu"), ("s390x", "s390x-linux-gnu")]}
# Those whose waits and calls are decoded.
DECODED = ["aarch64", "ppc64le"]

# These programs run natively, on the cross compiler's libraries.
I686_COMPILER = "i686-linux-gnu-gcc"
I686_FLAGS = loader_flags(Path("/usr/i686-linux-gnu/lib/ld-linux.so.2"))
