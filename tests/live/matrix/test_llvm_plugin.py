"""LLVM's unmodified GDB plugin, as a real client of the agent and of libompd."""

import re
import shutil

import pytest

from harness import Unavailable, compile_program, products, run
from harness.text import marked_line

PREFERRED = 19
PLUGIN = "usr/lib/llvm-*/share/gdb/python/ompd/__init__.py"


def fetch(directory):
    """Unpacks the package, since installing it would remove the system's libomp."""
    if not shutil.which("apt-get"):
        raise Unavailable("LLVM's plugin is taken from a Debian package, and there is no apt-get")
    listing = run("apt-cache", "search", "--names-only", "^libomp-[0-9]+-dev$").stdout
    versions = [int(version) for version in re.findall(r"libomp-(\d+)-dev", listing)]
    if not versions:
        raise Unavailable("apt knows no libomp-N-dev; run `apt-get update`")
    package = f"libomp-{PREFERRED if PREFERRED in versions else max(versions)}-dev"
    partial = directory.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    download = run("apt-get", "download", package, cwd=partial, status=None)
    if download.returncode:
        raise Unavailable(f"cannot download {package}: {download.stderr}")
    run("dpkg", "-x", *partial.glob("*.deb"), partial)
    partial.rename(directory)


def line_of(mark):
    return marked_line("agent/stepping.c", mark)


@pytest.fixture(scope="module")
def session():
    """The output of each command that follows a mark."""
    cache = products.BUILD / "llvm-plugin"
    if not cache.exists():
        fetch(cache)
    (plugin,) = cache.glob(PLUGIN)
    commands = [
        f"source {plugin}", f"set exec-wrapper env LD_PRELOAD={products.AGENT}",
        "#init", "ompd init", "tbreak leaf", "continue",
        "#threads", "ompd threads", "#parallel", "ompd parallel", "#icvs", "ompd icvs",
        "#bt", "ompd bt on", "bt", "#worker", "thread 2", "bt", "#on", "thread 1",
        f"tbreak stepping.c:{line_of('second taskwait')}", "continue",
        "#step", "ompd step", "python print('met the task:', sys.modules['ompd'].in_task_function)",
        "#end", "continue"]
    options = [word for command in commands
               for word in ("-ex", re.sub(r"^#(\w+)", r"echo \\n@@\1\\n", command))]
    result = run("gdb", "-nx", "-batch", *options, compile_program("agent/stepping.c", "-O0"))
    assert not re.search("Traceback|Python Exception|Error", result.stdout + result.stderr), (
        result.stdout + result.stderr)
    parts = re.split(r"^@@(\w+)$", result.stdout, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2]))


def test_init(session):
    assert "Loaded OMPD lib successfully!" in session["init"]
    assert "exited normally" in session["end"]


def test_step(session):
    """The plugin asks for the task's function at ompd_bp_task_begin, and notes passing it."""
    assert re.search(rf"^{line_of('after')}\t", session["step"], re.MULTILINE)
    assert "met the task: True" in session["step"]


def test_threads(session):
    assert re.findall(r"Thread (\d) \(\d+\) is an OpenMP thread; state: (\w+)",
                      session["threads"]) == [(n, "ompt_state_work_parallel") for n in "12"]


def test_parallel(session):
    assert re.findall(r"Nesting Level (\d): Team Size: (\d)", session["parallel"]) == [("1", "2")]
    assert re.findall(r"^ +(\d) .*ompt_state_work_parallel +0 +0x\w+ (\S+) .*stepping.c",
                      session["parallel"], re.MULTILINE) == [(n, "main._omp_fn.0") for n in "01"]


def test_icvs(session):
    icvs = dict(re.findall(r"^(\S+-var) +\w+ +(.*)$", session["icvs"], re.MULTILINE))
    expected = {"levels-var": "1", "team-size-var": "2", "thread-num-var": "0",
                "implicit-task-var": "0", "run-sched-var": "dynamic,1"}
    assert {name: icvs[name] for name in expected} == expected


def test_backtraces_show_the_programs_frames_only(session):
    def functions(text):
        return re.findall(r"^#\d+ +(?:0x\w+ in )?(?:@thread \d: )?(\S+)", text, re.MULTILINE)

    assert functions(session["bt"]) == ["leaf", "main._omp_fn.1", "main._omp_fn.0"]
    assert 'main._omp_fn.1 "#pragma omp task"' in session["bt"]
    assert 'main._omp_fn.0 "#pragma omp parallel"' in session["bt"]
    assert functions(session["worker"])[-1] == "main._omp_fn.0"
