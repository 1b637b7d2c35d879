"""The commands in README.md and docs/*.md work, and print what the pages show."""

import pytest

from live.manual.manual_output import agrees, has_places
from live.manual.manual_pages import PAGES, blocks_of
from live.manual.manual_session import ACTIONS, blocks_to_run, follow

IN_THE_MATRIX = {"python-programs.md"}  # it needs LightGBM: see matrix/test_pythons.py


def test_every_block_is_run_or_says_why_not():
    assert not [f"{page.name}:{block.line}" for page in PAGES
                for block in blocks_of(page.read_text())
                if block.action not in {*ACTIONS, "not run"}], "see the marks in manual_pages.py"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_to_run(page)
                                  and page.name not in IN_THE_MATRIX], ids=lambda page: page.name)
def test_page(page, tmp_path):
    follow(page, tmp_path)


def test_only_figures_and_spacing_may_differ():
    shown = "threads 0,1 wait at 0x10\n  in f at a.c:12\n...\ndone in 0.5 s"
    real = "threads 2-4 wait at 0xfe in f at a.c:12\nmore\ndone in 12 s\n"
    assert agrees(shown, real) and has_places(shown, real)
    for wrong in (real.replace("a.c:12", "a.c:13"), real.replace("wait", "spin"), f"{real}more",
                  f"warning\n{real}", ""):
        assert not agrees(shown, wrong)
    assert not has_places(shown, real.replace("a.c:12", "a.c:1"))


@pytest.mark.parametrize("block", ["```console\n$ echo yes\nno\n```", "```console\n$ false\n```",
                                   "```console\n$ false\n$ echo $?\n2\n```",
                                   "```sh\nfalse\ntrue\n```"])
def test_a_wrong_page_fails(block, tmp_path):
    (tmp_path / "page.md").write_text(block)
    with pytest.raises(AssertionError):
        follow(tmp_path / "page.md", tmp_path)
