"""Gives ompstack's verdict."""

from __future__ import annotations

from ..inspect_abi import OMIT_TASKS
from .view import View

MAX_LEGEND = 16  # threads whose ids are spelled out


def why(view: View, width: int) -> list[str]:
    """With what ompstack's words mean in this debugger."""
    report, notes = view.read(OMIT_TASKS, width), []
    process, view.warnings = report.process, []  # the text has them
    if process.signal and int(process.handlers or "0", 16) >> (process.signal - 1) & 1:
        notes.append("The program has a handler for this signal: it dies unless that recovers.")
    named = {process.signal_thread, *(lwp for each in process.findings for lwp in each.threads)}
    levels = {region.id: region.level for region in process.regions}
    in_teams = {lwp for lwp, thread in report.threads.items() if levels.get(thread.region)}
    if named & in_teams:
        notes.append(f'Thread numbers here are OpenMP\'s: "{view.listing} threads" pairs them with '
                     f"{view.debugger}'s ids.")
    pairs = [f"LWP {lwp} is thread {name}" for lwp, name in view.ids.items()
             if lwp in named and lwp not in in_teams]
    if pairs:
        more = f", and {len(pairs) - MAX_LEGEND} more" if len(pairs) > MAX_LEGEND else ""
        notes.append(f"In {view.debugger}, {', '.join(pairs[:MAX_LEGEND])}{more}.")
    awaited = {thread.wait.address for thread in process.threads
               if thread.lwp in named and thread.wait}
    if (any(lock.address in awaited and not lock.holder for lock in process.locks)
            and not any(runtime.agent for runtime in process.runtimes)):
        notes.append(f"To see who holds a lock in {view.debugger}, {view.agent_remedy}.")
    return report.text.splitlines() + ([""] + notes if notes else [])
