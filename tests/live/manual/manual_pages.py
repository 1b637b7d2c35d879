"""The manual's pages, and the fenced blocks in them.

A comment on the line before a block says what the tests do with it:

    <!-- not run: REASON -->       nothing
    <!-- varies: REASON -->        run it, and compare only the FILE:LINE places in its output
    <!-- file: NAME -->            save it
    <!-- edit: NAME -->            in that file, replace its - lines by its + lines

Without one, a `console` block is run and its output compared, and an `sh` block must succeed.
`<!-- none run below: REASON -->` stands for `not run` on the rest of a page's unmarked blocks.
"""

import re
from typing import NamedTuple

from harness import products

PAGES = [products.SOURCE / "README.md", *sorted((products.SOURCE / "docs").glob("*.md"))]

_BLOCK = re.compile(r"^(?: *<!-- ([a-z ]+): (.+) -->\n)?( *)```(\w*)\n((?s:.*?))^\3```$", re.M)
_NONE_RUN = re.compile(r"^<!-- none run below: .+ -->$", re.M)
_STEP = re.compile(r"^(\$|\(gdb\)) ((?:.*\\\n)*.*)\n", re.M)


class Block(NamedTuple):
    line: int
    action: str
    argument: str
    text: str


class Step(NamedTuple):
    prompt: str
    command: str
    shown: str


def blocks_of(text):
    none_run = _NONE_RUN.search(text)
    for match in _BLOCK.finditer(text):
        mark, argument, indent, language, body = match.groups()
        if mark == "none run below" or not mark and none_run and none_run.start() < match.start():
            mark = "not run"
        yield Block(text.count("\n", 0, match.start()) + 1, mark or language, argument,
                    re.sub(f"(?m)^{indent}", "", body))


def steps_of(block):
    before, *parts = _STEP.split(block.text)
    assert parts and not before, "a session must begin with `$ ` or `(gdb) `"
    return [Step(*parts[index:index + 3]) for index in range(0, len(parts), 3)]


def prose_of(text):
    return _BLOCK.sub("", text)
