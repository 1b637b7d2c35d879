"""The commands and settings."""

from __future__ import annotations

import functools

import gdb

from ..backtrace import FILTER
from . import agent, events, info, navigate, step, values
from .base import Prefix


class FrameFilterSetting(gdb.Parameter):
    """When on, "backtrace", and so a front end's stack view, hides libgomp's frames and labels
each outlined body with its construct, as "omp bt" does."""

    set_doc = "Set whether backtraces are shown in OpenMP's terms."
    show_doc = "Show whether backtraces are shown in OpenMP's terms."

    def __init__(self) -> None:
        super().__init__("omp frame-filter", gdb.COMMAND_STACK, gdb.PARAM_BOOLEAN)
        self.value = False

    def get_set_string(self) -> str:
        FILTER.enabled = self.value
        return ""

    def get_show_string(self, _value: str) -> str:
        return f"The OpenMP frame filter is {'on' if FILTER.enabled else 'off'}."


@functools.lru_cache(maxsize=None)
def register() -> None:
    """Only the first call does anything, so the script may be sourced again."""
    Prefix("omp", gdb.COMMAND_RUNNING, 'Debug an OpenMP program.\nSee also "help info omp" and '
           '"help set omp".  If the program hangs, start with "omp why".')
    Prefix("info omp", gdb.COMMAND_STATUS, "Show the state of an OpenMP program.")
    Prefix("set omp", gdb.COMMAND_RUNNING, "Change the OpenMP settings.")
    Prefix("show omp", gdb.COMMAND_RUNNING, "Show the OpenMP settings.")
    info.register()
    for command in (navigate.Backtrace, navigate.SelectThread, navigate.SelectParent, values.Print,
                    step.Step, events.Break, events.Serialize, agent.AgentSetting,
                    FrameFilterSetting):
        command()
    FILTER.connect()
    events.SWITCHES.connect()
