"""What is true of the ranks in the scenes of mpi/scenes.c, whichever MPI runs them."""

import json

from harness import ompstack, wait_until

WORLD = "MPI_COMM_WORLD"
QUEUES = ("sends", "receives", "unexpected", "collectives")

# The call, peer, tag and communicator of each rank of the scene "assorted".
ASSORTED = [
    ("MPI_Waitany", 1, 61, WORLD),
    ("MPI_Send", 2, 5, WORLD),
    ("MPI_Probe", "any", 4, WORLD),
    ("MPI_Sendrecv", 4, 12, WORLD),
    ("MPI_Recv", 6, "any", "shuffled"),
    ("MPI_Bcast", None, None, "shuffled"),
    ("MPI_Recv", 2, 25, "bridge"),
    ("MPI_Finalize", None, None, None),
]


def waits_of(process):
    return [thread["wait"] for thread in process["threads"]
            if thread["wait"] and thread["wait"]["kind"] == "mpi"]


def envelope(item):
    return item["peer"], item["tag"], item["communicator"]


def calls_of(process):
    return [(wait["call"], *envelope(wait)) for wait in waits_of(process)]


def queue(process, name):
    """The envelopes of the program's own requests, or None if they are not known."""
    requests = process["mpi"][name]
    return requests and [envelope(each) for each in requests if not each["internal"]]


def communicator(process, name):
    [found] = [each for each in process["mpi"]["communicators"] if each["name"] == name]
    return found


def members(runs):
    return [run["first"] + i * run["stride"] for run in runs for i in range(run["count"])]


def look(*targets):
    return json.loads(ompstack("--json", *targets).stdout)["processes"]


def wait_for_ranks(job, condition):
    """Looks at all ranks until `condition(processes)` holds, and returns those."""
    last = None

    def has_settled():
        nonlocal last
        last = sorted(look(*job.ranks), key=lambda process: job.ranks.index(process["pid"]))
        return condition(last)

    try:
        wait_until(has_settled, "the ranks to settle", timeout=60)
    except TimeoutError as error:
        seen = [(calls_of(each), *(queue(each, name) for name in QUEUES)) for each in last]
        raise TimeoutError(f"{error}; the last look gave {seen}") from None
    return last


def wait_for_calls(job, right, condition=lambda processes: True):
    """`right` has each rank's call.  A look may say less of that call, but nothing else."""

    def is_right(processes):
        for process, call in zip(processes, right):
            for seen in calls_of(process):
                assert seen[0] != call[0] or all(
                    part is None or whole is None or part == whole
                    for part, whole in zip(seen, call)), (seen, call)
        return (list(map(calls_of, processes)) == [[call] for call in right]
                and condition(processes))

    return wait_for_ranks(job, is_right)


def check_assorted_communicators(ranks):
    shuffled = [communicator(process, "shuffled") for process in ranks]
    assert {tuple(members(each["members"])) for each in shuffled} == {(1, 6, 3, 0, 5, 2, 7, 4)}
    assert len({each["context"] for each in shuffled} - {None, 0}) == 1
    bridge = communicator(ranks[6], "bridge")
    assert bridge["kind"] == "inter"
    assert bridge["context"] == communicator(ranks[0], "bridge")["context"]
    assert members(bridge["members"]) == [6, 7] and members(bridge["remote_members"]) == [*range(6)]
    assert [(each["mpi"]["rank"], each["mpi"]["size"]) for each in ranks] == [
        (rank, len(ranks)) for rank in range(len(ranks))]


def has_assorted_queues(ranks):
    return (all(process["mpi"]["receives"] is not None for process in ranks)
            and len(ranks[2]["mpi"]["unexpected"]) == 2)


def check_assorted_receives(ranks):
    assert [queue(process, "receives") for process in ranks if process is not ranks[2]] == [
        [(1, 61, WORLD), (2, 62, WORLD)], [], [(4, 12, WORLD)], [(6, "any", "shuffled")], [],
        [(2, 25, "bridge")], []]
    assert sorted((*envelope(each), each["bytes"]) for each in ranks[2]["mpi"]["unexpected"]) == [
        (1, 5, WORLD, 4 << 20), (3, 13, WORLD, 4)]
    assert {each["thread"] for each in ranks[0]["mpi"]["receives"]} == {ranks[0]["pid"]}
    assert waits_of(ranks[0])[0]["requests_known"]
    assert waits_of(ranks[5])[0]["root"] == 0


def check_assorted_on_ob1(job):
    """Gives the ranks' reports."""
    ranks = wait_for_calls(job, ASSORTED, lambda ranks: has_assorted_queues(ranks) and all(
        waits_of(process)[0]["polling"] for process in ranks))
    check_assorted_communicators(ranks)
    check_assorted_receives(ranks)
    assert [queue(process, "sends") for process in ranks] == [[], [(2, 5, WORLD)], *[[]] * 6]
    [send], [probe] = ranks[1]["mpi"]["sends"], ranks[2]["mpi"]["receives"]
    assert (send["bytes"], send["synchronous"], send["thread"]) == (4 << 20, True, ranks[1]["pid"])
    assert (envelope(probe), probe["probe"], probe["match"]) == (("any", 4, WORLD), True, "none")
    assert [each["synchronous"] for each in ranks[2]["mpi"]["unexpected"]] == [True, False]
    [own] = ranks[5]["mpi"]["receives"]
    assert (own["internal"], own["call"], own["communicator"]) == (True, "MPI_Bcast", "shuffled")

    def counts(process, key):
        contexts = {each["id"]: each["context"] for each in process["mpi"]["communicators"]}
        rank = process["mpi"]["rank"]
        return [((contexts[each["communicator_id"]], rank, each["peer"]), each[key])
                for each in process["mpi"]["channels"] if each[key]]

    sent = {key: count for process in ranks for key, count in counts(process, "sent")}
    arrived = {(context, peer, rank): count for process in ranks
               for (context, rank, peer), count in counts(process, "arrived")}
    assert sent == arrived and (0, 3, 2) in sent
    return ranks


def check_pingpong(process):
    """Whether the queues are known.  If so, a message that has been counted must be somewhere."""
    mpi = process["mpi"]
    peer = 1 - mpi["rank"]
    for call in calls_of(process):
        assert call[0] in ("MPI_Barrier", "MPI_Send", "MPI_Recv"), call
        assert call[1] in (None, peer) and call[2] in (None, 1) and call[3] in (None, WORLD), call
    for name in QUEUES:
        assert queue(process, name) in (None, [], [(peer, 1, WORLD)]), mpi
    if mpi["channels"] and queue(process, "receives") and mpi["receives"][0]["match"] == "none":
        [channel] = mpi["channels"]
        assert mpi["unexpected"] == [], mpi
        assert (channel["sent"] - channel["arrived"]) % (1 << 16) == peer, mpi
    return mpi["receives"] is not None


def check_churn(process):
    """Whether the queues are known.  If so, each holds each of its 16 tags at most once."""
    mpi = process["mpi"]
    names = {each["id"]: each["name"] for each in mpi["communicators"] or ()}
    for name in ("sends", "receives", "unexpected"):
        own = [each for each in mpi[name] or () if not each["internal"]]
        tags = [each["tag"] for each in own]
        assert len(set(tags)) == len(tags) and set(tags) <= set(range(100, 116)), mpi
        assert all(each["peer"] == 1 - mpi["rank"] and names[each["communicator_id"]] is None
                   for each in own), mpi
    unmatched = {each["tag"] for each in mpi["receives"] or () if each["match"] == "none"}
    assert not unmatched & {each["tag"] for each in mpi["unexpected"] or ()} - {None}, mpi
    return mpi["receives"] is not None
