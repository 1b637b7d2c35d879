"""The manual's links lead somewhere, and it lists every page and option."""

import re

from harness import ompstack, products
from live.manual.manual_pages import PAGES, prose_of


def links_of(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)",
                                   prose_of(page.read_text())):
        yield (page.parent / name).resolve() if name else page, anchor


def anchors_of(page):
    """As GitHub makes them from the headings."""
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose_of(page.read_text()), re.M)}


def test_links_and_anchors_exist():
    assert not [f"{page.name} -> {target.name}#{anchor}" for page in PAGES
                for target, anchor in links_of(page)
                if not target.exists() or anchor and anchor not in anchors_of(target)]


def test_readme_links_to_every_page():
    readme, *others = PAGES
    assert not set(others) - {target for target, _ in links_of(readme)}


def test_reference_has_the_options_of_help():
    rows = re.findall(r"^\| (`-[^|]*)\|", (products.SOURCE / "docs/ompstack.md").read_text(), re.M)
    in_help = re.findall(r"^  (?:-., |    )(--[a-z-]+)", ompstack("--help").stdout, re.M)
    assert set(re.findall(r"--[a-z-]+", " ".join(rows))) == set(in_help)
