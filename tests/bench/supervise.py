"""What `ompstack run` costs with many processes: to watch them, to find the one that deadlocks,
and to let their parent end them."""

import argparse
import os
import time
from pathlib import Path

from harness import Target, compile_program, products, run, wait_until
from harness.table import Table
from harness.usage import measure

RUN = (products.OMPSTACK, "run")
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


def cpu_seconds(pid):
    """Of the main thread, which does all the watching."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def watch(children, scene, seconds):
    """CPU time until all have started and been probed once, then the share of a CPU; peak MB."""
    env = {**PASSIVE, "CHILDREN": children, "LAST_CHILD": scene, "OTHER_CHILDREN": scene}
    with Target(*RUN, compile_program("run/waits.c", "-lrt"), "many_children", env=env,
                agent=False) as target:
        wait_until(lambda: target.output.count("READY") > children, "the children to start")
        time.sleep(6)
        first = cpu_seconds(target.process.pid)
        time.sleep(seconds)
        share = (cpu_seconds(target.process.pid) - first) / seconds
        return first, share, peak_megabytes(target.process.pid)


def find_deadlock(children):
    usage = measure("env", "OMP_WAIT_POLICY=passive", f"CHILDREN={children}",
                    "LAST_CHILD=deadlocked_child", *RUN, "--timeout", 60, "-o", os.devnull,
                    compile_program("run/waits.c", "-lrt"), "many_children")
    assert "found a deadlock" in usage.stderr, usage.stderr
    return usage


def end_children(children, *prefix):
    output = run(*prefix, compile_program("run/deaths.c"), "terminates_children",
                 env={**PASSIVE, "CHILDREN": children}).stdout
    assert "\n0 ran on\n" in output, output
    return float(output.split()[-2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--children", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=15, help="of watching")
    arguments = parser.parse_args()
    children = arguments.children

    table = Table("Measure", "Result")
    for what, scene in ("idle", "idle_child"), ("running", "running_child"):
        first, share, megabytes = watch(children, scene, arguments.seconds)
        table.row(f"Watching {children} {what} children",
                  f"{first:.2f} CPU seconds at first, then {share:.1%} of a CPU; "
                  f"{megabytes:.0f} MB")
    usage = find_deadlock(children)
    table.row(f"One of {children} children deadlocks: started, reported and ended",
              f"{usage.seconds:.1f} s; {usage.megabytes:.0f} MB")
    alone, watched = (min(end_children(100, *prefix) for _ in range(5)) for prefix in [(), RUN])
    table.row("A parent ends 100 children",
              f"{watched * 1000:.0f} ms, against {alone * 1000:.0f} ms alone")


if __name__ == "__main__":
    main()
