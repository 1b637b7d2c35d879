"""The manual as the bundle and the packages ship it, without the source around it."""

import re

from harness import products, run


def test_its_links_and_commands_lead_to_files_that_come_with_it(tmp_path):
    run(products.SOURCE / "packaging/install-manual", tmp_path)
    named = set()
    for page in tmp_path.rglob("*.md"):
        text = page.read_text()
        named |= {page.parent / link for link in re.findall(r"\]\((?!http)([^)#\s]+)[)#]", text)}
        named |= {tmp_path / path for path in re.findall(r"cc .* ([\w/]+/[\w-]+\.c)\b", text)}
    assert tmp_path / "examples/hang.c" in named
    assert [path for path in named if not path.exists()] == []
    for program in tmp_path.rglob("*.c"):
        assert '#include "' not in program.read_text(), program
