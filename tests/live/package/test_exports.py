"""What the shared objects export and import."""

import re

import pytest

from harness import products, run

# All that libompd may take from libc: functions that only compute, and what compilers add.
HARMLESS_IMPORTS = re.compile(r"""
    (__)?(mem(chr|cmp|cpy|mem|move|rchr|set)
          |str(n?(case)?cmp|chr|c?spn|n?len|pbrk|rchr|str))(_chk)?
    |__cxa_finalize|__gmon_start__|__stack_chk_(fail|guard)|_ITM_(de)?registerTMCloneTable
""", re.VERBOSE)


def symbols(library, which):
    """Maps each dynamic symbol to its version.  The version nodes themselves are left out."""
    lines = run("nm", "--dynamic", "--format=posix", which, library).stdout.splitlines()
    names = [line.split()[0] for line in lines if line.split()[1] != "A"]
    return dict(re.fullmatch(r"([^@]+)@*(.*)", name).groups() for name in names)


def dynamic_entries(library, tag):
    return re.findall(rf"^\s*{tag}\s+(\S+)", run("objdump", "-p", library).stdout, re.M)


def declared_functions():
    text = "".join(run("gcc", "-E", "-P", header).stdout for header in products.INCLUDE.glob("*.h"))
    return set(re.findall(r"\bompd_rc_t\s+(g?ompd_\w+)\s*\(", text))


def test_headers_version_script_and_library_agree():
    script = (products.SOURCE / "src/libompd/libompd.sym").read_text()
    assert set(re.findall(r"^\s+(\w+);", script, re.M)) == declared_functions()
    assert set(symbols(products.LIBOMPD, "--defined-only")) == declared_functions()


def test_exports_are_versioned_and_the_standard_ones_number_37():
    exports = symbols(products.LIBOMPD, "--defined-only")
    assert len([name for name in exports if not name.startswith("gompd_")]) == 37
    assert all(name.startswith(("ompd_", "gompd_")) for name in exports)
    assert all(version.startswith("GOMPD_1.") for version in exports.values())
    assert dynamic_entries(products.LIBOMPD, "SONAME") == ["libompd.so.1"]


def test_libompd_imports_no_allocator_io_signal_or_exit():
    imports = symbols(products.LIBOMPD, "--undefined-only")
    assert imports
    assert [name for name in imports if not HARMLESS_IMPORTS.fullmatch(name)] == []


@pytest.mark.parametrize("library", [products.LIBOMPD, products.AGENT], ids=lambda path: path.name)
def test_links_libc_alone(library):
    needed = [name for name in dynamic_entries(library, "NEEDED") if not name.startswith("ld-")]
    assert needed == ["libc.so.6"]


def test_private_copy_of_libompd_is_hidden():
    exports = symbols(products.INSPECT, "--defined-only")
    assert exports
    assert declared_functions().isdisjoint(exports)
