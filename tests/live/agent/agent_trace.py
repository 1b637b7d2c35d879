"""Runs inside GDB: prints a line of JSON at each of the agent's breakpoints."""

import json

import gdb

from agent_client import gompd, open_space

STANDARD = [f"{subject}_{end}" for subject in ("thread", "parallel", "task", "teams", "target")
            for end in ("begin", "end")]


def facts(space, name, lwp):
    thread = space.thread(lwp)
    if name.startswith("thread_"):
        return {}
    region, task = thread.region(), thread.task()
    return {"level": region.icv("levels-var"), "size": region.icv("team-size-var"),
            "region": region.info().unique_id, "task": task.info().unique_id,
            "task_level": task.region().icv("levels-var"), "kind": task.info().kind.name,
            "function": region.info().function if "parallel" in name else task.info().function}


class Note(gdb.Breakpoint):
    def __init__(self, space, name, location, standard):
        super().__init__(location, internal=True)
        self.space, self.name, self.standard = space, name, standard

    def stop(self):
        lwp = gdb.selected_thread().ptid[1]
        note = {"name": self.name, "main": lwp == gdb.selected_inferior().pid, "lwp": lwp}
        try:
            if self.standard:
                note.update(facts(self.space, self.name, lwp))
            else:
                note["event"] = self.space.event_info(lwp).event.name.lower()
                note["state"] = self.space.thread(lwp).state()[0].name.lower()
        except Exception as error:
            note["error"] = repr(error)
        print("NOTE", json.dumps(note))
        return False


def trace(request):
    """`request` is Python that may use `space`, `main`, `events` and `standard`."""
    gdb.execute("start")
    main = gdb.selected_inferior().pid
    space = open_space(main)
    events = [event for event in gompd.Event if event <= gompd.Event.THREAD_BEGIN]
    for event in events:
        Note(space, event.name.lower(), f"*{space.event_breakpoint(event)}", False)

    def standard():
        for name in STANDARD:
            Note(space, name, f"ompd_bp_{name}", True)

    exec(request, {"space": space, "main": main, "events": events, "standard": standard})
    gdb.execute("continue")
