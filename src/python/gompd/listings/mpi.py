"""Lists a rank's message queues by communicator."""

from __future__ import annotations

import collections
from typing import Any

from ..errors import Unavailable
from .text import printable, table
from .view import View
from .words import frame_place

MAX_SPELT_OUT = 4  # of ranks at a regular distance

# The key in the report, the word for one request, and the words for all.
_QUEUES = (("sends", "send", "pending sends"), ("receives", "receive", "pending receives"),
           ("unexpected", "unexpected", "unexpected messages"),
           ("collectives", "collective", "non-blocking collectives"))


def _run(run: Any) -> str:
    ranks = range(run.first, run.first + run.count * run.stride, run.stride)
    if run.stride == 1 and run.count > 2:
        return f"{ranks[0]}-{ranks[-1]}"
    if run.count > MAX_SPELT_OUT:
        return f"{ranks[0]},{ranks[1]},...,{ranks[-1]}"
    return ",".join(map(str, ranks))


def _group(runs: list[Any]) -> str:
    noun = "rank" if sum(run.count for run in runs) == 1 else "ranks"
    return f"{noun} {','.join(map(_run, runs))}"


def _heading(communicator: Any) -> str:
    if communicator is None:
        return "unknown communicator"
    noun = "intercommunicator" if communicator.kind == "inter" else "communicator"
    number = communicator.handle if communicator.context is None else communicator.context
    text = str(communicator.name or f"{noun} {number}")
    if communicator.members:
        text += f": {_group(communicator.members)}"
    if communicator.members and communicator.remote_members:
        text += f"; remote {_group(communicator.remote_members)}"
    return text


def _cell(value: object) -> str:
    return "" if value is None else str(value)


def _row(view: View, label: str, request: Any) -> list[str]:
    peer = _cell(request.peer)
    if not peer and request.local_peer is not None:
        peer = f"local {request.local_peer}"
    call = f"part of {request.call or 'a collective'}" if request.internal else request.call
    notes = [call, request.persistent and "persistent", request.match == "found" and "matched"]
    return ["probe" if request.probe else label, peer, _cell(request.tag), _cell(request.bytes),
            view.ids.get(request.thread, ""), ", ".join(filter(None, notes))]


def _waits(view: View) -> list[str]:
    lines = []
    for lwp in view.ids:
        wait = view.report.threads[lwp].wait
        if wait and wait.kind == "mpi":
            where = f", called from {frame_place(wait.site)}" if wait.site else ""
            lines.append(f"{view.thread_name(lwp).capitalize()} is {wait.description}{where}.")
    return lines


def queues(view: View) -> list[str]:
    mpi = view.report.process.mpi
    if mpi is None:
        raise Unavailable("No MPI library is loaded in the program.")
    rank = "" if mpi.rank is None else f", rank {mpi.rank}"
    lines = [f"{mpi.library or 'MPI'}{rank}{f' of {mpi.size}' if rank and mpi.size else ''}.",
             *_waits(view)]
    rows = collections.defaultdict(list)
    for key, label, _ in _QUEUES:
        for request in getattr(mpi, key) or ():
            rows[request.communicator_id].append(_row(view, label, request))
    for communicator in [*(mpi.communicators or ()), None]:
        own = rows[communicator.id if communicator else None]
        # A library has many that are empty and have no name.
        if own or (communicator and communicator.name and communicator.kind != "self"):
            heading = ["Queue", "Peer", "Tag", "Bytes", "Thread", "Notes"]
            lines += ["", _heading(communicator),
                      *(f"  {line}" for line in table([heading, *own], view.encoding))]
    empty = ", ".join(title for key, _, title in _QUEUES if getattr(mpi, key) == [])
    unknown = ", ".join(title for key, _, title in _QUEUES if getattr(mpi, key) is None)
    if empty or unknown:
        lines.append("")
    if empty:
        lines.append(f"None: {empty}.")
    if unknown:
        lines.append(f"Not known: {unknown}.")
    return [printable(line, view.encoding) for line in lines]
