"""The manual's links lead somewhere, and it lists every page, option and JSON key."""

import json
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


def keys_in(schema):
    keys = set()

    def collect(node):
        keys.update(node.get("properties", ()))
        return node

    json.loads(schema.read_text(), object_hook=collect)
    return keys


def test_reference_has_the_keys_of_the_schema():
    text = (products.SOURCE / "docs/report-format.md").read_text().partition("## JSON")[2]
    named = set(re.findall(r'[`"](\w+)[`"]', text))
    named |= {f"{key}_used" for key in re.findall(r"`(\w+)` \*", text)}
    keys = keys_in(products.SCHEMA)
    assert not keys - named
    assert not set(re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|[^|]*", text)))) - keys
