"""The man pages and the completion say what the programs do."""

import os
import re

import pytest

from harness import ompstack, products, run

PAGES = products.SOURCE / "docs/man"


def options_in_help(*command):
    """Maps each long option to the name of its value, or to nothing."""
    text = ompstack(*command, "--help").stdout
    options = dict(re.findall(r"^  (?:-., |    )(--[a-z-]+) ([A-Z]*)", text, re.M))
    assert options["--output"] == "FILE"
    return options


def verdicts_in_help():
    return re.search(r"Verdicts: ([^.]*)", ompstack("--help").stdout)[1].split(", ")


def entries(page, section):
    """The tags of a section's entries, without their markup."""
    body = re.search(rf"^\.SH {section}\n(.*?)^\.SH", (PAGES / page).read_text(), re.M | re.S)[1]
    tags = re.findall(r"^\.TP\n\.\w+ (.*)", body, re.M)
    return [" ".join(re.sub(r'\\f.|["\\]', "", tag).split()) for tag in tags]


@pytest.mark.parametrize("page", ["ompstack.1", "libompd.3"])
def test_page_formats_without_warnings(page):
    result = run("groff", "-man", "-Tascii", "-ww", "-P-cbou", PAGES / page)
    assert result.stderr == ""
    assert "SEE ALSO" in result.stdout


def test_ompstack_page_has_the_options_and_verdicts_of_help():
    tags = entries("ompstack.1", "OPTIONS")
    documented = dict(re.search(r"(--[a-z-]+) ?([A-Z]*)", tag).groups() for tag in tags)
    assert documented == {**options_in_help(), **options_in_help("run"), **options_in_help("merge")}
    assert entries("ompstack.1", "VERDICTS") == verdicts_in_help()


def test_libompd_page_lists_every_function():
    listed = re.findall(r"^\.BR (g?ompd_\w+) \(\)", (PAGES / "libompd.3").read_text(), re.M)
    exported = re.findall(r" T (\w+)", run("nm", "--dynamic", products.LIBOMPD).stdout)
    assert set(listed) == set(exported)


def test_version_is_the_packages():
    package = run("pkg-config", "--modversion", products.BUILD / "gompd.pc").stdout
    assert ompstack("--version").stdout == f"ompstack (gompd) {package}"


@pytest.fixture
def complete(tmp_path):
    """What bash offers for the last of the words, in a directory with one file and one folder."""
    (tmp_path / "report.json").touch()
    (tmp_path / "root").mkdir()
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ompstack "$1"
                printf '%s\\n' "${COMPREPLY[@]}" """
    return lambda *words: sorted(run(
        "bash", "-c", script, products.SOURCE / "build-aux/completion/ompstack", products.OMPSTACK,
        *words, cwd=tmp_path).stdout.split())


@pytest.mark.parametrize("command", [(), ("run",), ("profile",), ("merge",)],
                         ids=["pid", "run", "profile", "merge"])
def test_completes_options(complete, command):
    assert complete(*command, "--") == sorted(options_in_help(*command))


def test_completion_knows_which_options_take_what(complete, tmp_path_factory, monkeypatch):
    squeue = tmp_path_factory.mktemp("slurm") / "squeue"
    squeue.write_text("#!/bin/sh\necho 12_3\n")
    squeue.chmod(0o755)
    monkeypatch.setenv("PATH", str(squeue.parent), prepend=":")
    offers = {"FILE": ["report.json", "root"], "DIR": ["root"], "N": [], "SECONDS": [],
              "WHEN": ["always", "auto", "never"], "VERDICT": sorted(verdicts_in_help()),
              "JOBID": ["12_3"], "HZ": [], "SIZE": [], "": ["report.json", "root"]}
    for option, value in options_in_help().items():
        assert complete(option, "") == offers[value], option


def test_completes_operands_and_joined_values(complete):
    assert complete("r") == ["report.json", "root", "run"]
    assert complete("merge", "re") == ["report.json"]
    assert str(os.getpid()) in complete(str(os.getpid())[:1])
    assert complete("--color", "=", "al") == ["always"]
    assert complete("--fail-on", "crash,d") == ["crash,deadlock"]
    assert "bash" in complete("run", "--", "bas")
    assert "bash" in complete("profile", "--", "bas")
    assert str(os.getpid()) in complete("profile", str(os.getpid())[:1])
    assert complete("run", "--", "bash", "--j") == []
