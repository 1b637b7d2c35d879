"""Where the sources and the things built from them are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
INCLUDE = SOURCE / "include"
PROGRAMS = SOURCE / "tests/programs"
SCHEMA = SOURCE / "src/report/json/report.schema.json"


def _find_build():
    if "GOMPD_BUILD" in os.environ:
        return Path(os.environ["GOMPD_BUILD"]).resolve()
    return SOURCE if (SOURCE / "config.status").exists() else SOURCE / "build"


BUILD = _find_build()
SANITIZED = os.environ.get("GOMPD_TEST_SANITIZED")  # an ompstack to test instead of the build's
OMPSTACK = Path(SANITIZED) if SANITIZED else BUILD / "ompstack"
LIBOMPD = BUILD / ".libs/libompd.so"
AGENT = BUILD / ".libs/libgompd-agent.so"
INSPECT = BUILD / ".libs/libgompd-inspect.so"
GDB_SCRIPT = BUILD / "gompd-gdb.py"
