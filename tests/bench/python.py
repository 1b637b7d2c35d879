"""ompstack beside `py-spy dump --native`, on a scikit-learn worker that hangs after a fork.

Usage: ./dev bench python

It needs what `./dev test --all` fetches, and micromamba for conda-forge's py-spy.
"""

import statistics

from harness import Target, products, run, wait_for_report
from harness.commands import KEEP_STACKS, fetched
from harness.compiler import scratch_directory
from harness.table import Table
from harness.usage import measure

REPEATS = 9


def fetch_py_spy() -> str:
    prefix = scratch_directory() / "py-spy"
    run("micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel",
        "conda-forge", "--prefix", prefix, "py-spy", timeout=600)
    return str(prefix / "bin/py-spy")


def main() -> None:
    py_spy, script = fetch_py_spy(), products.PROGRAMS / "python/fork_pool.py"
    with Target(fetched("sklearn", "bin/python"), script, "sklearn",
                env={"OMP_NUM_THREADS": 2, **KEEP_STACKS}) as target:
        wait_for_report(target.pid, lambda process: process["verdict"] == "deadlock")
        target.wait_until_asleep()
        ours, theirs = zip(*((measure(products.OMPSTACK, target.pid),
                              measure(py_spy, "dump", "--native", "--pid", target.pid))
                             for _ in range(REPEATS)))
    table = Table("Command", "Time", "Memory")
    for name, usages in ("ompstack PID", ours), ("py-spy dump --native", theirs):
        assert all(usage.status == 0 and f"{script.name}:" in usage.stdout for usage in usages)
        table.row(f"`{name}`", f"{statistics.median(usage.seconds for usage in usages):.3f} s",
                  f"{max(usage.megabytes for usage in usages):.0f} MB")


if __name__ == "__main__":
    main()
