"""Building programs for each MPI, and launching them on shared memory and loopback."""

import json
import os
import re
import shutil
import signal
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from . import products
from .commands import Unavailable, descendants_of, end_descendants, fetched, run
from .compiler import compile_program, scratch_directory
from .target import Target

SCENES = "mpi/scenes.c"
BINDINGS = "mpi/bindings.F90"


def ranks_of(scene):
    """How many ranks a scene of scenes.c needs."""
    source = (products.PROGRAMS / SCENES).read_text()
    return int(re.search(rf'{{"{scene}", {scene}, (\d+),', source)[1])


def _temporary_files(pid):
    """What MPICH makes outside TMPDIR, and removes only at an orderly end."""
    try:
        text = Path(f"/proc/{pid}/maps").read_text(errors="replace")
        # The launcher's proxy closes its file, and keeps only the name.
        heap = re.search(r"(?m)^(\w+)-(\w+) .*\[heap\]$", text)
        if heap and "/hydra_pmi_proxy\n" in text:
            start, end = (int(address, 16) for address in heap.groups())
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                text += os.pread(memory.fileno(), end - start, start).decode("ascii", "replace")
    except OSError:
        return []
    return re.findall(r"/dev/shm/mpich_\w+|/tmp/hydra_hwloc_xmlfile_\w{6}", text)


class Job(Target):
    """A launcher and its ranks.  `pid` is the launcher's, and `ranks` has the ranks' pids.

    With `ready`, waits until every rank has printed `rank R is PID`, and one of them READY.
    """

    def __init__(self, command, count, ready=True, **options):
        super().__init__(*command, ready=ready, agent=False, **options)
        self.pid = self.process.pid
        self.count = count
        self.ranks = []
        try:
            if ready:
                self.wait_for_ranks()
        except BaseException:
            self.close()
            raise

    def wait_for_ranks(self):
        self.wait_for_output(rf"(?s)(rank \d+ is \d+\n.*?){{{self.count}}}")
        pids = dict(re.findall(r"rank (\d+) is (\d+)\n", self.output))
        self.ranks = [int(pids[str(rank)]) for rank in range(self.count)]

    def gcores(self):
        """A core of each rank, written by GDB.  The job goes on."""
        return [self.gcore(pid) for pid in self.ranks]

    def kernel_cores(self):
        """A core of each rank, written by the kernel, which ends the job."""
        # Stopped, the launcher cannot kill the other ranks when the first has died.
        os.kill(self.pid, signal.SIGSTOP)
        cores = []
        for pid in self.ranks:
            kept = Path(tempfile.mkdtemp(dir=self.directory), "core")
            cores.append(self.kernel_core(pid=pid).rename(kept))
        return cores

    def close(self):
        temporary = []
        # MPICH's launcher gives each rank a session of its own.
        if self.process.poll() is None:
            for pid in descendants_of(self.process.pid):
                temporary += _temporary_files(pid)
            end_descendants(self.process.pid)
        super().close()
        for path in temporary:
            Path(path).unlink(missing_ok=True)


@dataclass(frozen=True)
class Mpi:
    """One build of MPI.  `prefix` is where fetch.sh put it, or None for the system's."""

    name: str
    launcher: tuple
    env: dict
    prefix: str = None
    includes: tuple = ("include",)
    library_directory: str = "lib"
    libraries: tuple = ("mpi",)
    fortran_libraries: tuple = ()
    flags: tuple = ()
    private_network: bool = False

    def __str__(self):
        return self.name

    def _path(self, name):
        return fetched(self.prefix, name)

    def compile(self, source=SCENES, *flags, **options):
        """Like compile_program()."""
        is_fortran = Path(source).suffix.lower() == ".f90"
        if not self.prefix:
            compiler = "mpifort.openmpi" if is_fortran else "mpicc.openmpi"
            # Debian's name for it, unless the launcher in PATH is another installation's.
            if not shutil.which(compiler, path=Path(shutil.which("mpirun") or "").parent):
                compiler = compiler.partition(".")[0]
            return compile_program(source, *flags, compiler=compiler, **options)
        # conda-forge's wrappers would ask for conda-forge's compilers.
        directory = self._path(self.library_directory)
        libraries = (self.fortran_libraries if is_fortran else ()) + self.libraries
        return compile_program(source, *flags, *self.flags,
                               *(f"-I{self._path(name)}" for name in self.includes),
                               f"-L{directory}", f"-Wl,-rpath,{directory}",
                               *(f"-l{name}" for name in libraries), **options)

    def command(self, count, *argv):
        """The command that runs `count` ranks of `argv`.  It needs launch_env() too."""
        launcher, *options = self.launcher
        if self.prefix:
            launcher = self._path(launcher)
        elif not shutil.which(launcher) or "Open MPI" not in run(launcher, "--version").stdout:
            raise Unavailable(f"{launcher} is not Open MPI's")
        return [*(_in_private_network() if self.private_network else ()),
                launcher, *options, "-n", count, *argv]

    def launch(self, count, *argv, env=None, **options):
        """Starts a Job, with the options of Target."""
        return Job(self.command(count, *argv), count, env={**self.launch_env(), **(env or {})},
                   **options)

    def launch_env(self):
        env = {"OMP_WAIT_POLICY": "passive", "TMPDIR": scratch_directory(), **self.env}
        if self is DEBIAN_MPICH:
            env["LD_LIBRARY_PATH"] = self._path(self.library_directory)
        return env

    def play(self, scene, *args, program=None, under=(), **options):
        """Starts a scene of scenes.c.  `under` is a command that each rank runs under."""
        return self.launch(ranks_of(scene), *under, program or self.compile(), scene, *args,
                           **options)

    def with_env(self, name, **env):
        return replace(self, name=name, env={**self.env, **env})


def _in_private_network():
    """A command prefix that leaves loopback as the only interface."""
    prefix = ["unshare", "--map-root-user", "--net", "sh", "-c",
              'PATH=$PATH:/sbin:/usr/sbin ip link set lo up && exec "$@"', "sh"]
    if run(*prefix, "true", status=None).returncode:
        raise Unavailable("this MPI needs a network namespace: `unshare --map-root-user --net` "
                          "and iproute2's `ip` must work")
    return prefix


def _mca(**settings):
    return {f"OMPI_MCA_{name}": value for name, value in settings.items()}


_SHARED_MEMORY = {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm", "HWLOC_COMPONENTS": "-gl,-opencl"}
_OPEN_MPI_LAUNCH = ("--oversubscribe", "--bind-to", "none")
_OPEN_MPI_ENV = {
    **_SHARED_MEMORY, "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    **_mca(pml="ob1", osc="^ucx", mpi_yield_when_idle=1),
}
_HYDRA_LAUNCH = ("-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo")
_MPICH_ENV = {**_SHARED_MEMORY, "MPIR_CVAR_ENABLE_HEAVY_YIELD": 1}

OPEN_MPI = Mpi("openmpi", ("mpirun", *_OPEN_MPI_LAUNCH), {
    **_OPEN_MPI_ENV,
    **_mca(btl="self,vader", oob_tcp_if_include="lo", btl_vader_backing_directory=".",
           odls_base_sigkill_timeout=3)})

# Its launcher rejects loopback while there is another interface.
OPEN_MPI_5 = Mpi("openmpi-5", ("bin/mpirun", *_OPEN_MPI_LAUNCH),
                 {**_OPEN_MPI_ENV, **_mca(btl="self,sm", btl_sm_backing_directory=".")},
                 prefix="openmpi-5", private_network=True,
                 fortran_libraries=("mpi_usempif08", "mpi_usempi_ignore_tkr", "mpi_mpifh"))

MPICH_4 = Mpi("mpich-4", ("bin/mpiexec.hydra", *_HYDRA_LAUNCH), _MPICH_ENV, prefix="mpich-4",
              fortran_libraries=("mpifort",))

# Its Fortran modules are for a newer gfortran than Debian's.
MPICH_5 = replace(MPICH_4, name="mpich-5", prefix="mpich-5")

# MPICH 5 through the standard ABI of MPI 5, which has no Fortran.
STANDARD_ABI = replace(MPICH_5, name="standard-abi", libraries=("mpi_abi",), fortran_libraries=(),
                       flags=("-DMPI_ABI",))

_TRIPLET = "x86_64-linux-gnu"
DEBIAN_MPICH = Mpi("debian-mpich", ("usr/bin/mpiexec.hydra", *_HYDRA_LAUNCH), _MPICH_ENV,
                   prefix="debian-mpich", library_directory=f"usr/lib/{_TRIPLET}",
                   includes=(f"usr/include/{_TRIPLET}/mpich",
                             f"usr/lib/{_TRIPLET}/fortran/gfortran-mod-15/mpich"),
                   libraries=("mpich",), fortran_libraries=("mpichfort",))


def over_ucx(open_mpi):
    """An Open MPI that leaves the matching of messages to UCX."""
    return open_mpi.with_env(f"{open_mpi}-ucx",
                             **_mca(pml="ucx", pml_ucx_tls="any", pml_ucx_devices="any"))


def over_ofi(open_mpi):
    """An Open MPI that leaves the matching of messages to libfabric."""
    # It does not accept libfabric's provider for shared memory.
    settings = _mca(pml="cm", mtl="ofi", mtl_ofi_provider_include="tcp;ofi_rxm")
    return replace(open_mpi.with_env(f"{open_mpi}-ofi", FI_PROVIDER="tcp;ofi_rxm", **settings),
                   private_network=True)


def stand_in_flags(soname="libmpi.so.12"):
    """What links a program with stand_in.c, which by its soname has MPICH's ABI or none known."""
    library = compile_program("mpi/stand_in.c", "-shared", "-fPIC", f"-Wl,-soname,{soname}",
                              name=soname, openmp=False, traceable=False)
    return library, f"-Wl,-rpath,{library.parent}"


def supervised_job(mpi, count, *argv, inside, options=(), env=None):
    """Starts a Job under `ompstack run`, which is `inside` the launcher or around it."""
    supervisor = (products.OMPSTACK, "run", *options, "--")
    command = (mpi.command(count, *supervisor, *argv) if inside
               else [*supervisor, *mpi.command(count, *argv)])
    # Open MPI's launcher would wait that long twice.
    env = {**mpi.launch_env(), **_mca(odls_base_sigkill_timeout=0), **(env or {})}
    return Job(command, count, ready=False, env=env)


def supervise_job(*args, options=(), **more):
    """Runs supervised_job() to its end.  Gives its status, its output and the JSON report."""
    with supervised_job(*args, options=("--json", "-o", "report", *options), **more) as job:
        status = job.wait()
        job.wait_for_ranks()
        assert (job.directory / "report").exists(), job.output
        return status, job.output, json.loads((job.directory / "report").read_text())
