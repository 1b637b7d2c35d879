"""Finding what a test expects, in a program's source and in what ompstack prints."""

import re

from . import products


def marked_line(source, mark):
    """The number of the one line that has a comment of just `mark`, in any of our languages.

    `source` is a path under tests/programs, or an absolute one.
    """
    comment = re.compile(rf"(/\*|//|!|#) {re.escape(mark)}( \*/|$)")
    lines = (products.PROGRAMS / source).read_text().splitlines()
    numbers = [number for number, line in enumerate(lines, 1) if comment.search(line)]
    assert len(numbers) == 1, f"{source} has the comment {mark!r} on lines {numbers}"
    return numbers[0]


def squeezed(text):
    """Without the wrapping and the columns."""
    return " ".join(text.split())
