"""The public headers stand alone, and omp-tools.h is the same interface as LLVM's."""

import re
from pathlib import Path

import pytest

from harness import Unavailable, products, run

HEADERS = sorted(path.name for path in products.INCLUDE.glob("*.h"))
TYPES = r"ompd_\w+_t|ompt_state_t|ompt_frame_flag_t"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", f"-I{products.INCLUDE}"]


@pytest.mark.parametrize("standard", ["c99", "c11", "c++11", "c++20"])
@pytest.mark.parametrize("header", HEADERS)
def test_header_compiles_alone_and_twice(header, standard):
    source = f"#include <{header}>\n#include <{header}>\nint main(void) {{ return 0; }}\n"
    run("gcc", "-x", standard.rstrip("0123456789"), f"-std={standard}", *STRICT, "-", input=source)


def test_cxx_client_links(tmp_path):
    source = """
        #include <gompd.h>
        int main() {
            ompd_word_t version;
            return ompd_get_api_version(&version) != ompd_rc_ok || gompd_thaw(0) == ompd_rc_ok;
        }"""
    run("g++", f"-I{products.INCLUDE}", "-x", "c++", "-", "-x", "none", products.LIBOMPD,
        f"-Wl,-rpath,{products.LIBOMPD.parent}", "-o", tmp_path / "client", input=source)
    run(tmp_path / "client")


def llvm_header():
    found = sorted(Path("/usr/lib").glob("llvm-*/lib/clang/*/include/omp-tools.h"))
    if not found:
        raise Unavailable("LLVM's omp-tools.h is not installed (Debian and Ubuntu: libomp-dev)")
    return found[-1]


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("guard", ["__OMPT__", "_OMP_TOOLS_H"], ids=["llvm", "arb"])
def test_gompd_h_compiles_after_another_omp_tools_h(tmp_path, language, guard):
    """The OpenMP ARB's header is in no package; LLVM's stands in for it, under its guard."""
    other = tmp_path / "omp-tools.h"
    other.write_text(llvm_header().read_text().replace("__OMPT__", guard))
    source = f"""
        #include "{other}"
        #include <gompd.h>
        ompt_data_t theirs;
        gompd_wait_info_t ours;
        ompd_thread_id_t kind = OMPD_THREAD_ID_LWP;"""
    run("gcc", "-x", language, "-fsyntax-only", f"-I{products.INCLUDE}", "-", input=source)


def test_the_programs_side_of_the_standard_is_declared_as_the_agent_defines_it():
    declared = re.findall(r"\b(ompd_bp_\w+|ompd_dll_\w+)[(;]",
                          (products.INCLUDE / "omp-tools.h").read_text())
    defined = re.findall(r" (ompd_\w+)", run("nm", "-D", "--defined-only", products.AGENT).stdout)
    assert sorted(declared) == sorted(defined) and len(defined) == 14


def facts_in(header):
    """C++ expressions for all that the header says of OMPD.  A mangled name spells out a type."""
    text = run("gcc", "-E", "-P", header).stdout
    facts = {"ompd_segment_none"}
    for name in re.findall(rf"\b({TYPES})\b", text):
        facts.add(f"typeid({name} *).name()")
        if not name.endswith(("_handle_t", "_context_t")):
            facts |= {f"sizeof({name})", f"alignof({name})"}
    for name in re.findall(r"\bompd_rc_t\s+(ompd_\w+)\s*\(", text):
        facts.add(f"typeid({name}).name()")
    for body in re.findall(rf"enum (?:{TYPES}) *{{(.*?)}}", text, re.S):
        facts.update(re.findall(r"^\s*(omp\w+)", body, re.M))
    for name, body in re.findall(r"struct (ompd_\w+) *{(.*?)}", text, re.S):
        for member in re.findall(r"(\w+);", body):
            facts |= {f"offsetof({name}, {member})", f"typeid(&{name}::{member}).name()"}
    return sorted(facts)


def evaluate(facts, header, program):
    source = "#include <cstddef>\n#include <iostream>\n#include <typeinfo>\nint main() {\n"
    source += "".join(f"std::cout << {fact} << '\\n';\n" for fact in facts) + "}\n"
    run("g++", "-w", "-include", header, "-x", "c++", "-", "-o", program, input=source)
    return dict(zip(facts, run(program).stdout.splitlines()))


def test_agrees_with_llvm_on_sizes_offsets_values_and_prototypes(tmp_path):
    facts = facts_in(llvm_header())
    assert {"typeid(ompd_get_tool_data).name()", "ompd_rc_nomem", "ompt_state_idle",
            "offsetof(ompd_callbacks_t, get_thread_context_for_thread_id)"} <= set(facts)
    ours = evaluate(facts, products.INCLUDE / "omp-tools.h", tmp_path / "ours")
    assert ours == evaluate(facts, llvm_header(), tmp_path / "theirs")
