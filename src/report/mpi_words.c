/* SPDX-License-Identifier: MIT */
#include "mpi_words.h"

#include <inttypes.h>

#include "mpi_calls.h"

enum { MAX_RUNS_SHOWN = 6, MAX_RANKS_SPELT_OUT = 4 };

static const char *join(struct arena *arena, const char *first, const char *separator,
                        const char *second)
{
    return arena_format(arena, "%s%s%s", first, first[0] && second[0] ? separator : "", second);
}

static const char *run_words(struct arena *arena, const struct mpi_run *run)
{
    int64_t last = run->first + (int64_t)(run->count - 1) * run->stride;
    if (run->stride == 1 && run->count > 2)
        return arena_format(arena, "%" PRId32 "-%" PRId64, run->first, last);
    if (run->count > MAX_RANKS_SPELT_OUT)
        return arena_format(arena, "%" PRId32 ",%" PRId32 ",...,%" PRId64, run->first,
                            run->first + run->stride, last);
    const char *words = "";
    for (int32_t i = 0; i < run->count; i++)
        words =
            join(arena, words, ",", arena_format(arena, "%" PRId32, run->first + i * run->stride));
    return words;
}

const char *mpi_group_words(struct arena *arena, const mpi_group_t *group)
{
    const char *words = "";
    int64_t left = mpi_group_size(group);
    const char *noun = left == 1 ? "rank" : "ranks";
    for (size_t i = 0; i < MIN(group->count, MAX_RUNS_SHOWN); i++) {
        words = join(arena, words, ",", run_words(arena, &group->items[i]));
        left -= group->items[i].count;
    }
    if (left)
        return arena_format(arena, "%s %s and %" PRId64 " more", noun, words, left);
    return group->count ? arena_format(arena, "%s %s", noun, words) : NULL;
}

const char *mpi_communicator_name(struct arena *arena, const struct mpi_communicator *communicator)
{
    if (communicator->name)
        return communicator->name;
    const char *noun = communicator->kind == COMM_INTER ? "intercommunicator" : "communicator";
    /* The records of `run` have a hash for a context, of which a few digits tell them apart. */
    if (communicator->context > UINT32_MAX)
        return arena_format(arena, "%s #%06" PRIx64, noun,
                            (uint64_t)communicator->context & 0xffffff);
    return communicator->context >= 0
               ? arena_format(arena, "%s %" PRId64, noun, communicator->context)
               : arena_format(arena, "%s %#" PRIx64, noun, communicator->handle);
}

const char *mpi_communicator_words(struct arena *arena, const struct mpi_communicator *communicator)
{
    const char *name = mpi_communicator_name(arena, communicator);
    const char *members = mpi_group_words(arena, &communicator->members);
    return members && !communicator->name && communicator->kind != COMM_INTER
               ? arena_format(arena, "%s (%s)", name, members)
               : name;
}

const char *mpi_peer_words(struct arena *arena, const struct mpi_envelope *envelope,
                           const char *direction)
{
    const char *peer = "";
    if (envelope->peer == REPORT_ANY)
        peer = arena_format(arena, "%s any rank", direction);
    else if (envelope->peer >= 0)
        peer = arena_format(arena, "%s rank %" PRId32, direction, envelope->peer);
    else if (envelope->local_peer >= 0)
        peer = arena_format(arena, "%s local rank %" PRId32, direction, envelope->local_peer);
    if (envelope->tag == REPORT_NONE)
        return peer;
    const char *tag = envelope->tag == REPORT_ANY
                          ? "any tag"
                          : arena_format(arena, "tag %" PRId32, envelope->tag);
    return arena_format(arena, peer[0] ? "%s, %s" : "%swith %s", peer, tag);
}

/* The program's own requests that a thread waits for. */
struct awaited {
    size_t count;
    const char *noun; /* these are of the one that the wait's envelope describes */
    const char *direction;
};

static void count_awaited(struct awaited *awaited, const struct report_thread *thread,
                          const mpi_requests_t *requests, const char *noun, const char *direction)
{
    const struct mpi_envelope *shown = &thread->wait->mpi.envelope;
    FOR_EACH (request, *requests) {
        if (request->thread != thread->lwp || request->internal)
            continue;
        awaited->count++;
        const struct mpi_envelope *own = &request->envelope;
        if (!awaited->noun && own->communicator == shown->communicator && own->peer == shown->peer
            && own->tag == shown->tag) {
            awaited->noun = noun            ? noun
                            : request->call ? request->call
                                            : "a non-blocking collective";
            awaited->direction = direction;
        }
    }
}

const char *mpi_wait_words(struct report *report, const struct report_thread *thread)
{
    struct arena *arena = &report->arena;
    const struct mpi_wait *wait = &thread->wait->mpi;
    const struct mpi_call *call = mpi_call_find(wait->call);
    const char *words = arena_format(arena, "in %s", wait->call ? wait->call : "MPI");
    struct awaited awaited = {0};
    if (report->mpi) {
        count_awaited(&awaited, thread, &report->mpi->receives, "a message", "from");
        count_awaited(&awaited, thread, &report->mpi->sends, "a send", "to");
        count_awaited(&awaited, thread, &report->mpi->collectives, NULL, "");
    }
    bool takes_requests = call && call->request;
    if (takes_requests && awaited.noun)
        words = arena_format(arena, "%s for %s", words, awaited.noun);
    if (!awaited.direction)
        awaited.direction = call && call->source        ? "from"
                            : call && call->destination ? "to"
                                                        : "for";

    const char *details = wait->root >= 0
                              ? arena_format(arena, "with root %" PRId32, wait->root)
                              : mpi_peer_words(arena, &wait->envelope, awaited.direction);
    words = join(arena, words, " ", details);
    const struct mpi_communicator *communicator =
        mpi_communicator(report, wait->envelope.communicator);
    if (communicator)
        words =
            arena_format(arena, "%s%s on %s", words, wait->envelope.tag != REPORT_NONE ? "," : "",
                         mpi_communicator_words(arena, communicator));
    if (takes_requests && awaited.noun && awaited.count > 1)
        words = arena_format(arena, "%s, %s %zu other request%s", words,
                             call->class == CALL_WAIT_ANY ? "or" : "and", awaited.count - 1,
                             awaited.count > 2 ? "s" : "");
    return words;
}
