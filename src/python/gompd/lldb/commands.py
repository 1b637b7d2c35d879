"""The command `omp`."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator

import lldb

from .. import paths
from ..errors import BadInput, Error, Incompatible
from ..handles import AddressSpace
from ..library import Library
from ..listings import mpi, settings, stack, tasks, teams, why
from ..listings.text import printable, short_name
from ..listings.view import View
from ..target import LIBGOMP_MARKER
from .target import ProcessTarget, machine_groups

HELP = """Show the state of an OpenMP program.  If it hangs, start with "omp why".

  omp why                 ompstack's verdict and findings
  omp bt                  the logical stack, through the parent threads
  omp threads             each thread's number, level, state and wait
  omp regions             the tree of parallel regions
  omp team [ID]           the members of a region's team
  omp tasks [-full] [ID]  the tree of tasks; -full folds and omits none
  omp locks               awaited locks; with the agent, held ones too
  omp mpi                 MPI's queues, by communicator
  omp loop                the selected thread's loop or sections
  omp icvs [NAME...]      the ICVs, as the selected thread sees them"""


class _View(View):
    debugger = "LLDB"
    listing = "omp"

    def __init__(self, context: lldb.SBExecutionContext) -> None:
        self.process, self._frame = ProcessTarget(context.GetTarget()), context.GetFrame()
        self.agent_remedy = f'"env LD_PRELOAD={paths.agent()}" and run again'
        threads = self.process.threads.items()
        super().__init__(self.process, {lwp: str(thread.GetIndexID()) for lwp, thread in threads},
                         next((lwp for lwp, each in threads if each == context.GetThread()), None))

    def spaces(self) -> list[AddressSpace]:
        library, spaces = Library(), []
        for file in self.process.loaded_files():
            with contextlib.suppress(Incompatible):
                if self.process.lookup_symbol(LIBGOMP_MARKER, file.path):
                    spaces.append(library.open(self.process, file.path))
        return spaces or [library.open(self.process)]

    def selected_level(self) -> int:
        return int(self._frame.GetFrameID())

    def level_of(self, lwp: int, index: int) -> int | None:
        frames = self.process.stack(lwp)
        return frames[index][0] if index < len(frames) else None


def _frame_line(frame: lldb.SBFrame, pc: int, label: str | None) -> str:
    name = label or short_name(frame.GetFunctionName() or "??")
    arguments = ", ".join(f"{value.GetName()}={value.GetValue() or '...'}"
                          for value in frame.GetVariables(True, False, False, True)
                          if value.GetName())
    entry = frame.GetLineEntry()
    where = (f"at {entry.GetFileSpec().GetFilename()}:{entry.GetLine()}" if entry.IsValid()
             else f"from {frame.GetModule().GetFileSpec().GetFilename()}")
    return f"#{frame.GetFrameID():<2} {pc:#018x} in {name} ({arguments}) {where}"


def _backtrace(view: _View) -> Iterator[str]:
    for heading, lwp, first_level in stack.parts(view):
        yield heading
        if lwp is None:
            return
        shown = stack.Stack(view, lwp)
        for group in machine_groups(view.process.threads[lwp]):
            pc = group[0].GetPC()
            if group[0].GetFrameID() >= first_level and not shown.is_hidden(pc):
                for frame in group:
                    yield _frame_line(frame, pc, None if frame.IsInlined() else shown.label(pc))
            if group[-1].GetFunctionName() == "main" and not shown.label(pc):
                break


def _number(words: list[str]) -> int | None:
    if len(words) > 1 or not all(word.isdecimal() for word in words):
        raise BadInput(f'"{" ".join(words)}" is not the id of a region: see "omp regions".')
    return int(words[0]) if words else None


def _lines(view: _View, name: str, words: list[str], width: int) -> list[str]:
    if name == "icvs":
        return settings.icvs(view, words)
    if name == "team":
        return teams.team(view, _number(words))
    if name == "tasks":
        return tasks.tasks(view, _number([each for each in words if each != "-full"]),
                           "-full" in words)
    if words:
        raise BadInput(f'"omp {name}" takes no argument.')
    if name == "why":
        return why.why(view, width)
    if name == "bt":
        return list(_backtrace(view))
    return {"threads": teams.threads, "regions": teams.regions, "locks": teams.locks,
            "mpi": mpi.queues, "loop": settings.loop}[name](view)


class Omp:
    def __init__(self, _debugger: lldb.SBDebugger, _session: object) -> None:
        self._names = [line.split()[1] for line in HELP.splitlines()[2:]]

    def get_short_help(self) -> str:
        return HELP.partition("\n")[0]

    def get_long_help(self) -> str:
        return HELP.partition("\n\n")[2]

    def __call__(self, debugger: lldb.SBDebugger, command: str, context: lldb.SBExecutionContext,
                 result: lldb.SBCommandReturnObject) -> None:
        name, *words = command.split() or [""]
        try:
            if not name:
                result.AppendMessage(HELP)
            elif name not in self._names:
                raise BadInput(f'There is no command "omp {name}": see "help omp".')
            else:
                view, width = _View(context), debugger.GetTerminalWidth() if os.isatty(1) else 0
                result.AppendMessage("\n".join(map(printable, _lines(view, name, words, width))))
                for sentence in view.warnings:
                    result.AppendWarning(printable(sentence))
        except (Error, OSError) as error:
            result.SetError(printable(str(error)))
        except KeyboardInterrupt:
            result.SetError("Interrupted.")


def register(debugger: lldb.SBDebugger) -> None:
    # A second import replaces the command, which newer LLDBs refuse to overwrite.
    debugger.GetCommandInterpreter().HandleCommand("command script delete omp",
                                                   lldb.SBCommandReturnObject())
    debugger.HandleCommand(f"command script add --class {__name__}.Omp omp")
