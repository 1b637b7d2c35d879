"""What the live tests and the benchmarks share: see docs/development.md."""

from . import products
from .commands import Unavailable, environment, run, wait_until
from .compiler import compile_program
from .ompstack import ompstack, report, wait_for_report
from .target import Target

__all__ = [
    "Target",
    "Unavailable",
    "compile_program",
    "environment",
    "ompstack",
    "products",
    "report",
    "run",
    "wait_for_report",
    "wait_until",
]
