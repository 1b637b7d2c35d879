"""The project builds for aarch64, and its unit tests pass there.

Those that try each failure and much random damage depend on no architecture, and are left out:
they take minutes under emulation.
"""

import os
import re

from harness import products, run
from live.matrix.platforms import EMULATED, fetched, installed


def test_unit_tests_pass_on_aarch64(tmp_path):
    arch, check = EMULATED["aarch64"], fetched("aarch64", "usr")
    libraries = check / "lib" / arch.triplet
    run(products.SOURCE / "configure", f"--host={arch.triplet}", "--disable-tools",
        "--enable-werror", "--disable-dependency-tracking", f"CC={installed(arch.compiler)}",
        "CFLAGS=-O1", f"CHECK_CFLAGS=-isystem {check}/include",
        f"CHECK_LIBS=-L{libraries} -lcheck_pic -lsubunit -lm -pthread",
        f"LDFLAGS=-Wl,-rpath,{libraries}", cwd=tmp_path)
    make = ["make", f"-j{os.cpu_count()}"]
    run(*make, cwd=tmp_path, timeout=900)
    assert "AArch64" in run("readelf", "-h", tmp_path / ".libs/libompd.so").stdout
    results = run(*make, "check-unit", f"LOG_COMPILER={' '.join(map(str, arch.emulator))}",
                  env={"CK_TIMEOUT_MULTIPLIER": 20, "CK_EXCLUDE_TAGS": "exhaustive"},
                  cwd=tmp_path, timeout=900).stdout
    total, passed = (re.search(rf"# {word}: +(\d+)", results)[1] for word in ("TOTAL", "PASS"))
    assert int(passed) == int(total) > 0
