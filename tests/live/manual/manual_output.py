"""Comparing the output that the manual shows with the real one."""

import re

_PLACE = r"\w+\.[A-Za-z]\w*:\d+"
_FIGURE = re.compile(rf"({_PLACE})|0x[0-9a-f]+|\d+(?:[.,-]\d+)*")


def _without_figures(text):
    """Lines wrap differently when a pid has more digits, so spacing goes too."""
    return " ".join(_FIGURE.sub(lambda match: match[1] or "#", text).split())


def agrees(shown, real):
    """Numbers and addresses may differ, but not source lines.  `...` stands for any text."""
    pattern = ".*".join(re.escape(_without_figures(part)) for part in shown.split("..."))
    return bool(re.fullmatch(pattern, _without_figures(real)))


def has_places(shown, real):
    return set(re.findall(_PLACE, shown)) <= set(re.findall(_PLACE, real))
