"""The job's rules, on made-up reports.  Most hangs stand beside a look-alike that is none."""

import json
import re

import pytest

from harness import ompstack, run
from harness.ranks import channel, communicator, frame, rank, receiving, recorded, request
from harness.ranks import unprepared

CYCLE, UNMATCHED = "mpi-wait-cycle", "mpi-unmatched-message"
MISMATCH = "mpi-collective-mismatch"
LASTED = {"unchanged_ms": 1000}
CORE = {"unchanged_ms": None, "process": {"source": "core"}}
MULTIPLE = {"thread_level": "multiple"}
SLEEPER = {"frames": [frame("log", 90)]}
LOCKED = {"verdict": "deadlock", "summary": "LWP 1000 waits for itself", "findings": [
    {"kind": "wait-cycle", "threads": [1000], "message": "LWP 1000 waits for itself.",
     "evidence": [], "remedy": "Do not."}]}


def merged(ranks, *options, status=0):
    document = json.dumps({"format": 1, "processes": ranks})
    return ompstack("merge", *options, "-", input=document, status=status).stdout


def judged(ranks):
    return json.loads(merged(ranks, "--json"))["job"]


def pair(first=(), second=(), **both):
    """Two ranks that wait in MPI_Recv for each other."""
    return [receiving(0, 2, 1, **{**both, **dict(first)}),
            receiving(1, 2, 0, **{**both, **dict(second)})]


def finalizing(number, size, **more):
    return rank(number, size, "MPI_Finalize", phase="finalizing", **more)


def deadlocked(size):
    process = rank(0, size, process=LOCKED)
    process["threads"][0].update(blocked=True, wait={
        "kind": "critical", "sharing": "private", "holder": 1000, "address": "0x10"})
    return process


def crashed(number, size):
    return rank(number, size, process={
        "verdict": "crash", "signal": 11, "signal_thread": 1000 + 10 * number,
        "fault_address": "0x0", "summary": "the main thread took SIGSEGV"})


def sending(number, lies=True, sent=1, call="MPI_Send", **more):
    """One of two ranks, each with a large message for the other."""
    message = request(1 - number, synchronous=True)
    return rank(number, 2, call, sends=[message],
                unexpected=[{**message, "thread": None}] if lies else [],
                channels=[channel(1 - number, sent, arrived=1)], **more)


def recorded_sends(call="MPI_Send", tags=(7,), **more):
    return [recorded(number, 2, call, sends=[request(1 - number, tag) for tag in tags],
                     channels=[channel(1 - number, 1, tag=tag, received=0) for tag in tags], **more)
            for number in (0, 1)]


def recorded_pair(first, second, tags=(7,), call="MPI_Recv"):
    """Rank 0 awaits `tags` from rank 1, which awaits rank 0.  The arguments are their channels."""
    return [recorded(0, 2, call, receives=[request(1, tag) for tag in tags], channels=first),
            recorded(1, 2, "MPI_Recv", receives=[request(0, 9)], channels=second)]


def in_collective(number, size, call, sequence=2, root=None, **more):
    return recorded(number, size, call, wait={"sequence": sequence, "root": root},
                    collectives_begun=sequence, **more)


def awaiting(call, *others, **wait):
    """Rank 0 awaits ranks 1 and 2, and rank 1 awaits rank 0."""
    return [rank(0, 3, call, wait, receives=[request(1), request(2)]), receiving(1, 3, 0), *others]


def on_own_communicators(contexts):
    """Rank 1 has sent rank 0 a message on one communicator, and rank 0 awaits it on the other."""
    first, second = ([communicator(2, (0, 1), context)] for context in contexts)
    return [receiving(0, 2, 1, comm=2, communicators=first),
            receiving(1, 2, 0, communicators=second, channels=[channel(0, 1, comm=2, arrived=0)])]


def watched_until(*times):
    ranks = [unprepared(number, 2, "MPI_Recv", 1000, peer=1 - number, tag=7) for number in (0, 1)]
    for each, time in zip(ranks, times):
        each["mpi"]["watched_until_ms"] = time
    return ranks


def at(time, process):
    return {**process, "time": f"2026-01-01T00:00:{time:02}Z"}


def on_reused_context(arrived):
    """They wait for each other on a communicator, after rank 0 had sent one message on another."""
    copy = {"comm": 2, "communicators": [communicator(2, (0, 1), 3)], **CORE}
    return [receiving(0, 2, 1, channels=[channel(1, 1, arrived=0)], **copy),
            receiving(1, 2, 0, channels=[channel(0, 0, arrived=arrived)], **copy)]


def pooled_send(tag):
    """Rank 0 sends tag 7 to rank 1, which awaits `tag`.  Another message has not been received."""
    return [recorded(0, 2, "MPI_Send", sends=[request(1)], channels=[channel(1, 2, received=0)],
                     **LASTED),
            recorded(1, 2, "MPI_Recv", **LASTED,
                     receives=[request(1, 9), request(0, tag, thread=None)])]


def beside_ibarrier(*messages):
    """Cores: rank 0 waits for its MPI_Ibarrier, and rank 1, which has begun it, for rank 0."""
    own = request(1, None, internal=True)
    return [rank(0, 2, "MPI_Wait", receives=[own], collectives=[request(None, None)], **CORE),
            rank(1, 2, "MPI_Recv", receives=[request(0), *messages],
                 collectives=[request(None, None, thread=None)], **CORE)]


def signalled(ranks, signal):
    return [{**each, "verdict": "crash", "signal": signal, "signal_thread": each["pid"]}
            for each in ranks]


# The verdict, and then each finding's kind, ranks and waiting ranks.
CASES = {
    "a cycle": (pair(), "deadlock", (CYCLE, [0, 1], [])),
    "a cycle in cores": (pair(**CORE), "deadlock", (CYCLE, [0, 1], [])),
    "a cycle that one live look saw": (pair(unchanged_ms=None), "unknown"),
    "a cycle of which one has moved": (pair({"moved": True, "unchanged_ms": None}), "running"),
    "a cycle of which one handles a message": (
        pair({"wait": {"polling": False}}, **CORE), "unknown"),
    "a cycle that was not stopped": (
        pair(process={"torn": True}, **LASTED), "stalled", (CYCLE, [0, 1], [])),
    "a message in flight": (
        pair({"channels": [channel(1, arrived=4)]}, {"channels": [channel(0, 5, arrived=0)]},
             **LASTED), "running"),
    "a sender that was read too early": (
        pair({"channels": [channel(1, arrived=6)]}, {"channels": [channel(0, 5, arrived=0)]},
             **CORE), "running"),
    "a cycle on a communicator": (on_reused_context(1), "deadlock", (CYCLE, [0, 1], [])),
    "or on two that had its context in turn": (on_reused_context(5), "running"),
    "counts that have wrapped": (
        pair({"channels": [channel(1, arrived=4)]},
             {"channels": [channel(0, 65540, arrived=0)]}), "deadlock", (CYCLE, [0, 1], [])),
    "a long transfer": (
        [rank(0, 2, "MPI_Recv", receives=[request(1, match="found")], **LASTED),
         receiving(1, 2, 0, **LASTED)], "running"),
    "a rank that waits for itself": (
        [receiving(0, 2, 0), finalizing(1, 2)], "deadlock", (CYCLE, [0], [1])),
    "a cycle beside a rank at work": (
        [receiving(0, 3, 1), receiving(1, 3, 0), rank(2, 3)], "deadlock", (CYCLE, [0, 1], [])),
    "a chain to a rank at work": ([receiving(0, 3, 1), receiving(1, 3, 2), rank(2, 3)], "running"),
    "a chain to a missing rank": ([receiving(0, 3, 1), receiving(1, 3, 2)], "unknown"),
    "a chain to a cycle": (
        [receiving(0, 4, 1), receiving(1, 4, 2), receiving(2, 4, 3), receiving(3, 4, 2)],
        "deadlock", (CYCLE, [2, 3], [0, 1])),
    "like cycles": (
        [receiving(number, 6, number ^ 1) for number in range(6)],
        "deadlock", (CYCLE, list(range(6)), [])),

    "any source, and all wait": (
        [receiving(0, 2, "any"), receiving(1, 2, 0)], "deadlock", (CYCLE, [0, 1], [])),
    "any source, and one is at work": (
        [receiving(0, 3, "any"), receiving(1, 3, 0), rank(2, 3)], "running"),
    "any source, and one is missing": ([receiving(0, 3, "any"), receiving(1, 3, 0)], "unknown"),
    "any source, and one has sent": (
        [receiving(0, 2, "any"), finalizing(1, 2, channels=[channel(0, 1, arrived=0)])], "running"),
    "any source, and the others have ended": (
        [receiving(0, 3, "any"), finalizing(1, 3), finalizing(2, 3)],
        "deadlock", (UNMATCHED, [0, 1, 2], [])),
    "all of two, and one is at work": (
        awaiting("MPI_Waitall", rank(2, 3)), "deadlock", (CYCLE, [0, 1], [])),
    "any of two, and one is at work": (awaiting("MPI_Waitany", rank(2, 3)), "running"),
    "any of two, and both wait": (
        awaiting("MPI_Waitany", receiving(2, 3, 0)), "deadlock", (CYCLE, [0, 1, 2], [])),
    "any of two or of others": (
        awaiting("MPI_Waitany", receiving(2, 3, 0), requests_known=False), "unknown"),

    "large sends": ([sending(0), sending(1)], "deadlock", (CYCLE, [0, 1], [])),
    "large sends, of which one has been received": (
        [sending(0), sending(1, lies=False)], "running"),
    "a wrong tag": (
        [receiving(0, 2, 1, unexpected=[request(1, 8, thread=None)],
                   channels=[channel(1, arrived=1)]),
         finalizing(1, 2, channels=[channel(0, 1, arrived=0)])],
        "deadlock", (UNMATCHED, [0, 1], [])),
    "the right tag, about to be taken": (
        [receiving(0, 2, 1, unexpected=[request(1, thread=None)], channels=[channel(1, arrived=1)]),
         finalizing(1, 2, channels=[channel(0, 1, arrived=0)])], "running"),
    "a callback in MPI_Finalize": (
        [receiving(0, 2, 1), finalizing(1, 2, wait={"polling": False})], "unknown"),
    "records of an MPI_Finalize that may have just begun": (
        [recorded(0, 2, "MPI_Recv", receives=[request(1)]),
         recorded(1, 2, "MPI_Finalize", unchanged_ms=None)], "unknown"),
    "all in MPI_Finalize": ([finalizing(0, 2), finalizing(1, 2)], "running"),
    "one communicator": (on_own_communicators((3, 3)), "running"),
    "a communicator that the peer does not list": (on_own_communicators((3, 4)), "unknown"),

    "another thread may send": (pair(threads=[SLEEPER], **MULTIPLE), "unknown"),
    "and has not for a second": (
        pair(threads=[SLEEPER], **MULTIPLE, **LASTED), "stalled", (CYCLE, [0, 1], [])),
    "but is at work": (pair(threads=[{"on_cpu": True}], **MULTIPLE, **LASTED), "running"),
    "but is the library's": (
        pair(threads=[{"helper": "UCX"}], **MULTIPLE), "deadlock", (CYCLE, [0, 1], [])),
    "but is not allowed to": (
        pair(threads=[{"on_cpu": True}], thread_level="funneled"), "deadlock", (CYCLE, [0, 1], [])),

    "ranks that wait for one that is deadlocked": (
        [deadlocked(4), receiving(1, 4, 0), receiving(2, 4, 1), finalizing(3, 4)],
        "deadlock", ("wait-cycle", [0], [1, 2, 3])),
    "any source is no victim while another may send": (
        [deadlocked(3), receiving(1, 3, "any"), rank(2, 3)], "deadlock", ("wait-cycle", [0], [])),
    "a signal that its verdict does not show": (
        [receiving(0, 2, 1), rank(1, 2, process={"signal": 11})], "running"),
    "a crash": ([receiving(0, 2, 1), crashed(1, 2)], "crash"),
    "cores that a signal made": (signalled(pair(**CORE), 6), "crash", (CYCLE, [0, 1], [])),

    "two jobs": ([receiving(0, 2, 1), receiving(1, 2, 0, job="two")], "unknown"),
    "two jobs without names": (
        [*pair(job=None), rank(1, 2, job=None, process={"pid": 5})], "unknown"),
    "a rank that has forgotten its job": (
        [receiving(0, 2, 1, **LASTED), rank(1, 2, job=None, phase="finalized")],
        "stalled", (UNMATCHED, [0, 1], [])),
    "a forked child": (
        [*pair(), rank(1, 2, process={"pid": 5})], "deadlock", (CYCLE, [0, 1], [])),
    "a later look at one rank": (
        [*(at(1, each) for each in pair()), at(2, rank(1, 2))], "running"),

    "records of a cycle": (recorded_pair([], []), "deadlock", (CYCLE, [0, 1], [])),
    "records of a message on its way": (
        recorded_pair([], [channel(0, 1, tag=7, received=0)]), "running"),
    "records of a wrong tag": (
        recorded_pair([], [channel(0, 1, tag=8, received=0)]), "deadlock", (UNMATCHED, [0, 1], [])),
    "records of a message whose tag is pooled": (
        recorded_pair([], [channel(0, 1, received=0)]), "running"),
    "records that pool a tag at one end": (
        recorded_pair([channel(1, received=3)], [channel(0, 3, tag=7, received=0)]),
        "deadlock", (CYCLE, [0, 1], [])),
    "records of one message for two receives": (
        recorded_pair([], [channel(0, 1, tag=7, received=0)], (7, 7), "MPI_Waitall"),
        "deadlock", (CYCLE, [0, 1], [])),
    "records of sends that may be buffered": (recorded_sends(), "unknown"),
    "records of sends that were not": (recorded_sends(**LASTED), "deadlock", (CYCLE, [0, 1], [])),
    "records of a long transfer whose tag is pooled": (
        pooled_send(7), "deadlock", (CYCLE, [1], [])),
    "records of a send whose tag is pooled": (pooled_send(8), "deadlock", (CYCLE, [1], [0])),
    "records of several such": (
        recorded_sends("MPI_Waitall", (7, 8), **LASTED), "deadlock", (CYCLE, [0, 1], [])),

    "different collectives": (
        [in_collective(0, 3, "MPI_Allreduce"), in_collective(1, 3, "MPI_Barrier"),
         in_collective(2, 3, "MPI_Allreduce")], "deadlock", (MISMATCH, [0, 1, 2], [])),
    "one collective that takes long": (
        [in_collective(number, 2, "MPI_Allreduce", **LASTED) for number in (0, 1)], "running"),
    "one that some have left for the next": (
        [in_collective(0, 2, "MPI_Barrier", 3, **LASTED),
         in_collective(1, 2, "MPI_Bcast", root=0, **LASTED)], "running"),
    "different roots": (
        [in_collective(number, 2, "MPI_Bcast", root=1 - number, **LASTED) for number in (0, 1)],
        "deadlock", (MISMATCH, [0, 1], [])),
    "a collective and MPI_Finalize": (
        [in_collective(0, 3, "MPI_Barrier"), in_collective(1, 3, "MPI_Barrier"),
         recorded(2, 3, "MPI_Finalize", collectives_begun=1)],
        "deadlock", (MISMATCH, [0, 1, 2], [])),
    "a collective that the other has finished before MPI_Finalize": (
        [in_collective(0, 2, "MPI_Barrier"), recorded(1, 2, "MPI_Finalize", collectives_begun=2)],
        "running"),
    "a collective and a receive": (
        [in_collective(0, 3, "MPI_Barrier"), in_collective(1, 3, "MPI_Barrier"),
         recorded(2, 3, "MPI_Recv", receives=[request(0)], collectives_begun=1)],
        "deadlock", (CYCLE, [0, 1, 2], [])),
    "a non-blocking collective that goes on meanwhile": (
        [rank(0, 2, "MPI_Barrier", receives=[request(1, None, internal=True)]),
         rank(1, 2, "MPI_Recv", receives=[
             request(0), request(0, None, internal=True, thread=None, match="found")])], "running"),
    "one that waits for its messages": (
        beside_ibarrier(request(0, None, internal=True, thread=None)),
        "deadlock", (CYCLE, [0, 1], [])),
    "one that is about to send its next": (beside_ibarrier(), "running"),

    "arguments alone": (
        [unprepared(number, 2, "MPI_Recv", peer=1 - number, tag=7) for number in (0, 1)],
        "unknown"),
    "arguments of calls that have lasted": (
        [unprepared(number, 2, "MPI_Recv", 1000, peer=1 - number, tag=7) for number in (0, 1)],
        "stalled", (CYCLE, [0, 1], [])),
    "arguments of calls that lasted together": (
        watched_until(5000, 5700), "stalled", (CYCLE, [0, 1], [])),
    "arguments of calls that lasted in turn": (watched_until(5000, 6000), "unknown"),
    "arguments that match": (
        [unprepared(0, 2, "MPI_Send", 1000, peer=1, tag=7),
         unprepared(1, 2, "MPI_Recv", 1000, peer=0, tag=7)], "running"),
    "arguments of different collectives": (
        [unprepared(0, 2, "MPI_Barrier", 1000), unprepared(1, 2, "MPI_Allreduce", 1000)],
        "stalled", (MISMATCH, [0, 1], [])),
    "arguments of a broadcast that its root has left": (
        [unprepared(0, 2, "MPI_Barrier", 1000), unprepared(1, 2, "MPI_Bcast", 1000, root=0)],
        "unknown"),
    "a call whose requests are not known": (
        [unprepared(number, 2, "MPI_Waitall", 1000) for number in (0, 1)], "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_and_its_cause(name):
    ranks, verdict, *findings = CASES[name]
    job = judged(ranks)
    assert (job["verdict"], [(finding["kind"], finding["ranks"], finding["waiting_ranks"])
                             for finding in job["findings"]]) == (verdict, findings)
    assert "(null)" not in json.dumps(job)
    if name != "two jobs":
        assert judged(ranks[::-1]) == job


def test_the_victims_of_a_crash_are_folded_after_it():
    job = judged([crashed(2, 5), *(receiving(number, 5, 2) for number in (0, 1, 3, 4))])
    assert job["summary"] == "rank 2 has crashed: the main thread took SIGSEGV"
    assert job["notes"] == ["Ranks 0, 1, 3 and 4 are held up in MPI_Recv from rank 2, tag 7, on "
                            "MPI_COMM_WORLD, in halo at solver.c:22."]


def test_a_rank_that_exits_is_named_and_comes_first():
    text = merged([receiving(0, 3, 2), receiving(1, 3, 2),
                   rank(2, 3, process={"exit_thread": 1020})])
    assert text.startswith("RUNNING: ranks 0 and 1 wait in MPI for rank 2, which is exiting\n")
    assert re.findall(r"==== (ranks? [\d,]+)", text) == ["rank 2", "ranks 0,1"]


def test_missing_ranks_are_named():
    assert judged([receiving(0, 5, 1), receiving(1, 5, 3)])["notes"][-1] == (
        "Ranks 2-4 are not in this report, or could not be read, and may still send.")


def test_a_huge_size_costs_nothing():
    job = judged([receiving(0, 2**31 - 1, "any"), in_collective(1, 2**31 - 1, "MPI_Barrier")])
    assert job["verdict"] == "unknown"
    assert job["notes"][-1].startswith("Only 2 of the 2147483647 ranks")


def test_a_ring_is_one_line_and_one_node():
    ring = [receiving(number, 300, (number + 1) % 300) for number in range(300)]
    line = ("ranks 0-299 are in MPI_Recv from the next rank, tag 7, on MPI_COMM_WORLD, in halo at "
            "solver.c:22")
    assert judged(ring)["findings"][0]["evidence"] == [line]
    assert re.findall(r"job_\d+ -> job_\d+", merged(ring, "--dot")) == ["job_0 -> job_0"]


def test_the_picture_shows_who_waits_for_whom():
    picture = merged(CASES["a chain to a cycle"][0], "--dot")
    ranks = dict(re.findall(r'(job_\d+) \[fillcolor="#\w+", label="rank (\d)', picture))
    edges = re.findall(r"(job_\d+) -> (job_\d+)", picture)
    assert sorted(ranks[waiter] + ranks[other] for waiter, other in edges) == [
        "01", "12", "23", "32"]
    drawn = run("dot", "-Tsvg", input=picture).stdout
    assert "DEADLOCK: ranks 2 and 3 wait for each other" in drawn


def test_fail_on_applies_to_the_job():
    merged(pair(), "--fail-on", "deadlock", status=3)
    merged(pair(), "--fail-on", "stalled,crash")
    merged(CASES["a message in flight"][0], "--fail-on", "deadlock,stalled")


def test_one_process_is_no_job():
    assert "job" not in json.loads(merged(pair()[:1], "--json"))


def test_a_folded_row_says_whose_threads_it_names():
    ranks = [{**deadlocked(2), "rank": number, "pid": 1 + number, "mpi": None,
              "summary": f"LWP {number + 1} waits for itself"} for number in (0, 1)]
    assert re.search(r"LWP 1 waits for itself\n +\(as in rank 0; the others are alike\)",
                     merged(ranks))
    job = judged(ranks)
    assert job["summary"] == "ranks 0 and 1 are deadlocked; in rank 0, LWP 1 waits for itself"
    assert job["findings"][0]["threads"] == []


@pytest.mark.parametrize("change, complaint", [
    ({"receives": [request(1, comm=2)]}, "communicator_id"),
    ({"receives": [request("all")]}, '"peer" should be'),
    ({"communicators": [communicator(3, (0, 1))]}, "numbered from 1"),
    ({"communicators": [{"id": 2, "members": [{"first": 0, "count": 2, "stride": 0}]}]}, "runs"),
    ({"communicators": [{"id": 2, "members": [{"first": 0, "count": 2, "stride": -1}]}]}, "runs"),
])
def test_bad_facts_are_refused(change, complaint):
    document = json.dumps({"format": 1, "processes": [rank(0, 2, **change)]})
    assert complaint in ompstack("merge", "-", input=document, status=2).stderr
