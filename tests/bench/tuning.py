"""What the fixes in docs/profile.md gain.  Nothing is sampled while it is timed.

Usage: ./dev bench tuning
"""

import statistics
import time
from pathlib import Path

from harness import products, run
from harness.compiler import scratch_directory
from harness.table import Table
from live.manual.manual_pages import blocks_of
from live.manual.manual_session import Session

REPEATS = 5


def seconds(threads: int, *argv: object) -> str:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        run(*argv, env={"OMP_NUM_THREADS": threads})
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times):.2f} s"


def add_row(table: Table, program: str, fix: str, *argv: object) -> None:
    table.row(program, fix, seconds(1, *argv), seconds(2, *argv))


def liquid(table: Table, directory: Path) -> None:
    session, program = Session(directory, ()), directory / "liquid"
    page = (products.SOURCE / "docs/profile.md").read_text()
    edits = [block for block in blocks_of(page) if block.action == "edit"]
    answers = set()
    for fix, edit in zip(["none", "the reduction", "and the dynamic schedule"], [None, *edits]):
        if edit:
            session.edit(edit)
        run("gcc", "-g", "-O2", "-fopenmp", directory / "examples/liquid.c", "-o", program, "-lm")
        answers.add(run(program).stdout)
        add_row(table, "`liquid`", fix, program)
    assert len(answers) == 1, answers


def graphicsmagick(table: Table, directory: Path) -> None:
    photo, soft = directory / "photo.jpg", directory / "soft.png"
    run("gm", "convert", "-size", "3000x2000", "plasma:fractal", photo)
    pixels = set()
    for options in (), ("-quality", "15"):
        command = ("gm", "convert", photo, "-blur", "0x3", *options, soft)
        run(*command)
        pixels.add(run("gm", "identify", "-format", "%#", soft).stdout)
        fix = f"`{' '.join(options)}`" if options else "none"
        add_row(table, "`gm convert`", f"{fix}: a file of {soft.stat().st_size / 1e6:.1f} MB",
                *command)
    assert len(pixels) == 1, pixels


def main() -> None:
    table = Table("Program", "Fix", "One thread", "Two threads")
    liquid(table, scratch_directory())
    graphicsmagick(table, scratch_directory())


if __name__ == "__main__":
    main()
