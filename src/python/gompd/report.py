"""ompstack's report of a Target."""

from __future__ import annotations

import json
from types import SimpleNamespace
from typing import Any

from . import host
from .target import Target


class Report:
    """`process` is the JSON of docs/report-format.md, with its keys as attributes, and `text` is
    the verdict with its findings.  The three dictionaries find things by their ids."""

    def __init__(self, target: Target, flags: int = 0, width: int = 0) -> None:
        document, self.text = host.look(target, flags, width)
        [process] = json.loads(document, object_hook=lambda keys: SimpleNamespace(**keys)).processes
        self.process = process
        self.threads: dict[int | None, Any] = {each.lwp: each for each in process.threads}
        self.regions: dict[int | None, Any] = {each.id: each for each in process.regions}
        self.runtimes: dict[int | None, Any] = {each.id: each for each in process.runtimes}
