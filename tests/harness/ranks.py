"""Made-up reports of MPI ranks, with only the keys that the job's rules read."""

WORLD = 1
FIRST_PID = 1000


def communicator(number, members, context=None, **more):
    runs = [{"first": member, "count": 1, "stride": 1} for member in members]
    return {"id": number, "kind": "intra", "context": context, "members": runs, **more}


def request(peer, tag=7, comm=WORLD, **more):
    """One that the rank's main thread waits for, unless `thread` says otherwise."""
    return {"peer": peer, "tag": tag, "communicator_id": comm, "match": "none", "thread": "main",
            **more}


def channel(peer, sent=0, comm=WORLD, **more):
    return {"communicator_id": comm, "peer": peer, "sent": sent, **more}


def frame(function, line):
    return {"pc": hex(0x1000 + line), "function": function, "file": "solver.c", "line": line,
            "origin": "program"}


def rank(number, size, call=None, wait=(), threads=(), process=(), **mpi):
    """A rank of Open MPI that a second look found unchanged.  `call` is its main thread's."""
    pid = FIRST_PID + 10 * number
    main = {"lwp": pid, "frames": [frame("halo", 22) if call else frame("solve", 40)]}
    if call:
        main["frames"].insert(0, {"pc": "0x10", "function": call, "origin": "mpi"})
        main["wait"] = {"kind": "mpi", "call": call, "communicator_id": WORLD,
                        "requests_known": True, "polling": True, **dict(wait)}
    world = {"id": WORLD, "name": "MPI_COMM_WORLD", "kind": "world",
             "collectives": mpi.pop("collectives_begun", None),
             "members": [{"first": 0, "count": size, "stride": 1}]}
    facts = {"job": "one", "rank": number, "size": size, "thread_level": "single",
             "phase": "active", "unchanged_ms": 20, "sends": [], "receives": [], "unexpected": [],
             "collectives": [], "channels": [], **mpi}
    facts["communicators"] = [world, *mpi.get("communicators", ())]
    for queue in ("sends", "receives", "unexpected", "collectives"):
        facts[queue] = facts[queue] and [
            {**each, "thread": pid if each["thread"] == "main" else each["thread"]}
            for each in facts[queue]]
    return {"pid": pid, "program": "solver", "host": "node", "rank": number, "facts": 1,
            "complete": True, "source": "live", "verdict": "idle", "mpi": facts,
            "threads": [main, *({"lwp": pid + 1 + i, **each} for i, each in enumerate(threads))],
            **dict(process)}


def receiving(number, size, peer, tag=7, comm=WORLD, **more):
    return rank(number, size, "MPI_Recv", receives=[request(peer, tag, comm)], **more)


def recorded(number, size, call=None, **more):
    """A rank as the preload of `ompstack run` shows it."""
    return rank(number, size, call, **{"recorded": True, "unexpected": None, "calls": 5, **more})


def unprepared(number, size, call, lasted_ms=None, **envelope):
    """A rank of which only the arguments of its call are known."""
    wait = {"requests_known": False, "polling": False, "lasted_ms": lasted_ms, **envelope}
    unknown = dict.fromkeys(("sends", "receives", "unexpected", "collectives", "channels",
                             "unchanged_ms", "thread_level"))
    return rank(number, size, call, wait, **unknown)
