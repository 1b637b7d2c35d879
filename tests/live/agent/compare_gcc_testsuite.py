#!/usr/bin/python3
"""Runs GCC's own libgomp tests with and without the agent, and compares how they end.

It needs Debian's gcc-12-source, and takes too long for CI.  The tests are unpacked and compiled
under the build directory, and kept for the next run.
"""

import argparse
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from harness import environment, products  # noqa: E402

SUITES = ["libgomp.c", "libgomp.c-c++-common"]
WORK = products.BUILD / "gcc-testsuite"
SECONDS = 120


def unpack(archive):
    if not (WORK / "libgomp").exists():
        WORK.mkdir(exist_ok=True)
        subprocess.run(["tar", "-xf", archive, "-C", WORK, "--strip-components=1", "--wildcards",
                        "*/libgomp/testsuite", "*/libgomp/libgomp_g.h",
                        "*/include/gomp-constants.h"], check=True)
        (WORK / "libgomp/config.h").write_text("#define HAVE_PTHREAD_AFFINITY_NP 1\n")
    return WORK / "libgomp/testsuite"


def build(source, text, program):
    """Follows the test's DejaGnu options, but for those meant for another machine."""
    flags = ["-O2", "-fopenmp", f"-I{WORK}/libgomp", f"-I{WORK}/include"]
    for options, target in re.findall(r'dg-(?:additional-)?options "(.*?)"(.*)', text):
        if not re.search("offload|ia32|sparc|alpha|sh\\*", options + target):
            flags += shlex.split(options)
    for names in re.findall(r'dg-additional-sources "?([^"}]*)', text):
        flags += [source.parent / name for name in names.split()]
    command = ["gcc", source, *flags, "-lm", "-latomic", "-ldl", "-o", program]
    return program.exists() or subprocess.run(command, cwd=WORK,
                                              capture_output=True).returncode == 0


def outcome(program, text, agent):
    settings = dict(re.findall(r'dg-set-target-env-var (\w+) "(.*?)"', text))
    # Many tests use more threads than there are CPUs, and would spin for minutes.
    env = environment({"GOMP_SPINCOUNT": 100, **settings}, agent=agent)
    try:
        return subprocess.run([program], env=env, cwd=WORK, capture_output=True,
                              timeout=SECONDS).returncode
    except subprocess.TimeoutExpired:
        return "a time-out"


def compare(source, name):
    text = source.read_text(errors="replace")
    program = WORK / name.replace("/", "_").removesuffix(".c")
    if re.search(r"dg-do (compile|link)", text):
        return "not meant to run"
    if not build(source, text, program):
        return "do not build here"
    without, under = outcome(program, text, False), outcome(program, text, True)
    if without != under:
        print(f"{name}: {without} without the agent, {under} with it", flush=True)
        return "differ"
    if without != 0:
        print(f"{name}: {without} both ways", flush=True)
    return "pass both ways" if without == 0 else "fail alike both ways"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES)
    parser.add_argument("--archive", default="/usr/src/gcc-12/gcc-12.2.0-dfsg.tar.xz")
    arguments = parser.parse_args()
    if not Path(arguments.archive).exists():
        sys.exit(f"{arguments.archive} is missing: install gcc-12-source, or give --archive")
    root = unpack(arguments.archive)
    counts = Counter(compare(source, str(source.relative_to(root))) for suite in arguments.suites
                     for source in sorted((root / suite).rglob("*.c")))
    for result, count in counts.most_common():
        print(f"{count:4} {result}")
    return 1 if counts["differ"] or not counts["pass both ways"] else 0


if __name__ == "__main__":
    sys.exit(main())
