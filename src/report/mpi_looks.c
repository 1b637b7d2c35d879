/* SPDX-License-Identifier: MIT */
#include "mpi_looks.h"

#include "frames.h"
#include "util/hash.h"

static uint64_t hash_envelope(uint64_t hash, const struct mpi_envelope *envelope)
{
    return hash_number(hash_number(hash, (uint64_t)envelope->peer), (uint64_t)envelope->tag);
}

/* Sums, since the order of a list says nothing. */
static uint64_t hash_state(const struct report *report)
{
    const struct report_mpi *mpi = report->mpi;
    uint64_t hash = hash_number(mpi->phase, (uint64_t)mpi->calls);
    const mpi_requests_t queues[] = {mpi->sends, mpi->receives, mpi->unexpected, mpi->collectives};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        FOR_EACH (request, queues[i])
            hash += hash_envelope(hash_number(hash_number(i, request->handle), request->match),
                                  &request->envelope);
    FOR_EACH (channel, mpi->channels) {
        uint64_t counts = hash_number((uint64_t)channel->peer, (uint64_t)channel->sent);
        hash += hash_number(hash_number(counts, (uint64_t)channel->arrived),
                            (uint64_t)channel->received);
    }
    FOR_EACH (thread, report->threads) {
        if (!thread_waits(thread, WAIT_MPI) || thread->helper)
            continue;
        const struct report_frame *top = frames_top(thread);
        uint64_t call =
            hash_number(hash_text(thread->lwp, thread->wait->mpi.call), top ? top->pc : 0);
        hash += hash_envelope(call, &thread->wait->mpi.envelope);
    }
    return hash;
}

bool mpi_compare_looks(struct report *report, const struct report *other, double apart_ms)
{
    struct report_mpi *mpi = report->mpi;
    if (!mpi || !other->mpi || mpi->was_changing || other->mpi->was_changing)
        return false;
    mpi->moved |= hash_state(report) != hash_state(other);
    if (mpi->moved)
        mpi->unchanged_ms = REPORT_NONE;
    else if (mpi->has_channels || mpi->calls >= 0)
        mpi->unchanged_ms = apart_ms;
    /* A thread that was in the midst of polling at one look has handled nothing. */
    FOR_EACH (thread, report->threads) {
        const struct report_thread *same = report_find_thread(other, thread->lwp);
        if (mpi->unchanged_ms >= 0 && thread_waits(thread, WAIT_MPI) && same
            && thread_waits(same, WAIT_MPI))
            thread->wait->mpi.polling |= same->wait->mpi.polling;
    }
    return true;
}
