"""Preloading the agent, and saying when it is needed."""

from __future__ import annotations

import re

import gdb

from ... import paths
from ...errors import Error, NeedsStateTracking, Unavailable
from ..process import AGENT_MARKER, has_process, selected_process
from ..strings import output_of, shown

_AGENT_NAME = "libgompd-agent.so"
# A program built with AddressSanitizer refuses any preload without this.
_ASAN_OPTION = "verify_asan_link_order=0"


def _variable(name: str) -> str:
    """In the environment of the next run."""
    match = re.match(f"{name} = (.*)", output_of(f"show environment {name}"))
    return match[1] if match else ""


def _keep_in_list(name: str, item: str, wanted: bool) -> None:
    items = [each for each in _variable(name).split(":") if each and each != item]
    if wanted:
        items.append(item)
    output_of(f"set environment {name}={':'.join(items)}" if items else f"unset environment {name}")


def will_preload() -> bool:
    return _AGENT_NAME in _variable("LD_PRELOAD") + output_of("show exec-wrapper")


def is_loaded() -> bool:
    return has_process() and bool(selected_process().target.modules.defining(AGENT_MARKER))


def require_agent(command: str) -> None:
    """For the process, or if there is none, for the next run."""
    if has_process() and selected_process().target.is_core:
        raise Unavailable("A core file cannot run.")
    if is_loaded() or will_preload():
        return
    again = " again" if has_process() else ""
    raise NeedsStateTracking(f'"{command}" needs the agent: "set omp agent on" and run{again}, or '
                             f"start the program with LD_PRELOAD={paths.agent()}.")


class AgentSetting(gdb.Parameter):
    """The agent adds lock holders, "omp break" and "omp serialize".  This puts it in the selected
inferior's LD_PRELOAD, for the next "run"; it cannot join a program that is already running."""

    set_doc = "Set whether to preload gompd's agent at the next run."
    show_doc = "Show whether gompd's agent will be preloaded at the next run."

    def __init__(self) -> None:
        super().__init__("omp agent", gdb.COMMAND_RUNNING, gdb.PARAM_BOOLEAN)
        self.value = False

    def get_set_string(self) -> str:
        try:
            agent = paths.agent()
            if re.search(r"[\s:]", agent):
                raise Error(f"LD_PRELOAD cannot name {agent}, because of its space or colon: "
                            "move gompd to another directory.")
        except Error as error:
            self.value = False
            raise gdb.GdbError(shown(str(error))) from None
        _keep_in_list("LD_PRELOAD", agent, self.value)
        _keep_in_list("ASAN_OPTIONS", _ASAN_OPTION, self.value)
        if self.value and has_process() and not is_loaded():
            return 'The agent will be loaded at the next "run".'
        return ""

    def get_show_string(self, _value: str) -> str:
        loaded = "  It is loaded in this process." if is_loaded() else ""
        will = "will" if will_preload() else "will not"
        return f"The agent {will} be preloaded at the next run.{loaded}"
