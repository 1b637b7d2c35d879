"""What the job's verdict says of its cause, on made-up reports."""

import re

import pytest
from test_job_rules import finalizing, in_collective, judged, merged

from harness.ranks import channel, communicator, rank, receiving, request


def has_got(source, tag=7):
    """The facts of a rank at which one message lies unmatched."""
    return {"unexpected": [request(source, tag, thread=None)],
            "channels": [channel(source, arrived=1)]}


def has_sent(destination):
    return {"channels": [channel(destination, 1, arrived=0)]}


def in_tree(number, size, call, child):
    """In a collective, for which the library awaits one of the other members."""
    return rank(number, size, call, receives=[request(child, None, internal=True)])


def wrong_source(tag):
    return [receiving(0, 3, 1, **has_got(2, tag)), receiving(1, 3, 0, 9),
            finalizing(2, 3, **has_sent(0))]


def wrong_destination(tag):
    return [receiving(0, 3, 1), receiving(1, 3, 0, 9, **has_sent(2)),
            finalizing(2, 3, **has_got(1, tag))]


@pytest.mark.parametrize("scene, line, culprit", [
    (wrong_source, "rank 2 sent tag 7 to rank 0, which has posted no receive for it", "receive"),
    (wrong_destination, "rank 1 sent tag 7 to rank 2, which has posted no receive for it", "send"),
])
def test_a_message_for_the_wrong_neighbour_is_shown(scene, line, culprit):
    finding, = judged(scene(7))["findings"]
    assert line in finding["evidence"]
    assert f"that rank 0 waits for, the {culprit} names the wrong rank" in finding["remedy"]
    unrelated, = judged(scene(8))["findings"]
    assert "sent tag" not in str(unrelated) and "wrong rank" not in unrelated["remedy"]


@pytest.mark.parametrize("call, ranks, waiting", [
    ("MPI_Allreduce", [0, 1, 2], []),
    ("MPI_Reduce", [0, 1], [2]),  # rank 2 may have done its part
])
def test_all_who_skipped_a_collective_are_named(call, ranks, waiting):
    finding, = judged([in_tree(0, 3, call, 1), finalizing(1, 3), finalizing(2, 3)])["findings"]
    assert (finding["ranks"], finding["waiting_ranks"]) == (ranks, waiting)


def test_the_tree_of_a_collective_does_not_part_like_ranks():
    finding, = judged([in_tree(0, 4, "MPI_Barrier", 2), receiving(1, 4, 0), receiving(2, 4, 0),
                       receiving(3, 4, 1)])["findings"]
    assert (finding["ranks"], finding["waiting_ranks"]) == ([0, 1, 2], [3])


def test_the_call_that_cannot_be_followed_is_named():
    own_message = request(0, None, internal=True, thread=None)
    job = judged([in_tree(0, 3, "MPI_Barrier", 2), rank(1, 3, "MPI_Win_fence"),
                  rank(2, 3, "MPI_Win_fence", receives=[own_message])])
    assert job["summary"] == (
        "ranks 1 and 2 are in MPI_Win_fence, and what they wait for is not known")


def test_a_rank_at_work_is_not_called_idle():
    text = merged([in_collective(0, 2, "MPI_Barrier"), rank(1, 2)])
    assert "2 processes, in 2 states: 1 in serial code, 1 in MPI\n" in text
    assert re.search(r"rank 1 +SERIAL +in serial code outside MPI, in solve at solver.c:40", text)


@pytest.mark.parametrize("context, name", [(4, "4"), (0x123456789ABCD, "#89abcd")])
def test_a_communicator_has_a_short_name(context, name):
    ranks = [receiving(number, 2, 1 - number, comm=2,
                       communicators=[communicator(2, (0, 1), context)]) for number in (0, 1)]
    assert f"on communicator {name} (ranks 0,1)" in judged(ranks)["findings"][0]["evidence"][0]
