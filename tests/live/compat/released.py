"""What release 1.0 left with its users.  The archives stand for those files: never change them.

sources-1.0.tar.xz has the release's headers, agent, list of exports and example client, so that
tests can build them for this machine's compiler and C library.  reports-1.0.tar.xz has what its
`ompstack --json` wrote of the programs in tests/programs.
"""

import functools
import re
import tarfile
from pathlib import Path

from harness import compile_program, run, wait_for_report
from harness.compiler import build_once, scratch_directory
from harness.text import marked_line

HERE = Path(__file__).parent
SCENE = "compat/scene.c"


def stored_reports():
    """The text of each, by name."""
    with tarfile.open(HERE / "reports-1.0.tar.xz") as archive:
        return {Path(member.name).stem: archive.extractfile(member).read().decode()
                for member in archive if member.isfile()}


@functools.lru_cache(maxsize=None)
def sources():
    directory = scratch_directory() / "release-1.0"
    if not directory.exists():
        # Test files run side by side: the first whole copy is kept.
        partial = run("mktemp", "-d", "-p", scratch_directory()).stdout.strip()
        run("tar", "-xf", HERE / "sources-1.0.tar.xz", "-C", partial)
        run("mv", "-T", partial, directory, status=(0, 1))
    return directory


def agent():
    tree = sources()
    return build_once("libgompd-agent.so", [
        "gcc", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE",
        '-DGOMPD_LIBDIR=""', f"-I{tree}/include", f"-I{tree}/src",
        *sorted(tree.glob("src/agent/*.c")), "-ldl", "-pthread",
        "-Wl,-Bsymbolic,-z,now,-z,nodelete,--build-id",
        f"-Wl,--version-script={tree}/src/agent/agent.sym"])


def exports():
    return re.findall(r"^\s+(\w+);", (sources() / "src/libompd/libompd.sym").read_text(), re.M)


def library_to_link(directory):
    """All that a linker takes from the release's libompd: its soname, exports and their version."""
    library = directory / "libompd.so"
    run("gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", library, "-Wl,-soname,libompd.so.1",
        f"-Wl,--version-script={sources()}/src/libompd/libompd.sym",
        input="".join(f"void {name}(void) {{}}\n" for name in exports()))
    return library


def start_scene(start, agent_file):
    target = start(compile_program(SCENE), agent=False,
                   env={"LD_PRELOAD": agent_file, "OMP_WAIT_POLICY": "passive",
                        "OMP_STACKSIZE": "128K", "MALLOC_ARENA_MAX": 1})
    wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
    return target


def line_of(mark):
    return marked_line(SCENE, mark)
