"""gompd-gdb-autoload.py, which a package links from GDB's system start-up directory."""

import shutil
import sys

import pytest
from gdb_driver import gdb, rows, settling
from harness import products, run

AUTOLOAD = products.BUILD / "gompd-gdb-autoload.py"
PENDING = "set breakpoint pending on"
IS_LOADED = "python import sys; print('gompd' in sys.modules)"


def session(*commands, arguments=()):
    return gdb(*commands, arguments=arguments, script=AUTOLOAD)


def test_another_program_does_not_load_it():
    commands = [PENDING, "break exit", "run", "continue", IS_LOADED]
    out = session(*commands, arguments=["/bin/true"])
    assert out[IS_LOADED] == "False"
    assert "omp" not in out.text


def test_libgomp_loads_it():
    out = session(("before", IS_LOADED), "break settled", "run 2", "help omp why",
                  "complete info omp thr", arguments=[settling("crowd.c")])
    assert out["before"] == "False"
    assert "Usage: omp why" in out["help omp why"]
    assert out["complete info omp thr"] == "info omp threads"


def test_a_wheels_copy_that_is_opened_later_loads_it(tmp_path):
    copy = shutil.copy(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip(),
                       tmp_path / "libgomp-0123abcd.so.1.0.0")
    script = f"import ctypes, os; os.sched_yield(); ctypes.CDLL('{copy}')"
    out = session(PENDING, "break sched_yield", "run", ("before", IS_LOADED), "delete", "continue",
                  IS_LOADED, arguments=["--args", sys.executable, "-c", script])
    assert (out["before"], out[IS_LOADED]) == ("False", "True")


def test_the_agent_can_be_asked_for_before_the_program_runs():
    out = session("set omp agent on", "break settled", "run 3", "info omp locks",
                  arguments=[settling("crowd.c")])
    assert [row["Holder"] for row in rows(out["info omp locks"])] == ["1"]


@pytest.mark.parametrize("command", ["omp", "omp why", "omp nonsense", "info omp threads",
                                     "show omp agent", "set omp agent maybe"])
def test_a_first_command_answers_as_later_ones_do(command):
    out = session(command, command)
    assert out[0] == out[1] != ""


def test_a_source_line_is_harmless_before_or_after():
    source = f"source {products.GDB_SCRIPT}"
    out = gdb(f"source {AUTOLOAD}", "help omp why")
    assert out[0] == "" and "Usage: omp why" in out[1]
    out = session("omp", source, "help omp why")
    assert out[source] == "" and "Usage: omp why" in out[2]


def test_another_installation_wins_if_sourced_first_and_else_says_so(tmp_path):
    shutil.copytree(products.BUILD / "python", tmp_path / "python")
    source = f"source {shutil.copy(products.GDB_SCRIPT, tmp_path)}"
    out = session(source, "break settled", "run 2", "python print(gompd.__file__)",
                  arguments=[settling("crowd.c")])
    assert out[3].startswith(str(tmp_path)) and "Another gompd" not in out.text
    assert "Another gompd is loaded already" in session("omp", source)[source]
