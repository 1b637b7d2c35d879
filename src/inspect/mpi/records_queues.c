/* SPDX-License-Identifier: MIT */
#include "records_queues.h"

#include "util/map.h"

/* The request of a blocking call has no handle in the records, but it has its thread. */
static void add_progress(mpi_requests_t *recorded, const mpi_requests_t *queued)
{
    struct map by_handle = {0};
    struct map by_thread = {0};
    FOR_EACH (request, *queued) {
        if (!request->internal) {
            map_put(&by_handle, request->handle, request);
            map_put(&by_thread, request->thread, request);
        }
    }
    FOR_EACH (request, *recorded) {
        const struct mpi_request *same = request->handle ? map_get(&by_handle, request->handle)
                                                         : map_get(&by_thread, request->thread);
        if (same) {
            request->match = same->match;
            request->bytes = same->bytes;
            request->synchronous |= same->synchronous;
        } else if (request->handle) {
            request->match = MATCH_FOUND; /* it is complete */
        }
    }
    map_clear(&by_handle, NULL);
    map_clear(&by_thread, NULL);
}

static void add_unexpected(struct report *report, const struct report_mpi *queues)
{
    struct report_mpi *mpi = report->mpi;
    struct map by_handle = {0};
    for (size_t i = 0; i < mpi->communicators.count; i++)
        map_put_index(&by_handle, mpi->communicators.items[i].handle, i);
    mpi->has_unexpected = true;
    mpi->unexpected = queues->unexpected;
    FOR_EACH (message, mpi->unexpected) {
        int32_t *index = &message->envelope.communicator;
        if (*index >= 0)
            *index = map_get_index(&by_handle, queues->communicators.items[*index].handle);
    }
    map_clear(&by_handle, NULL);
}

void records_add_queues(struct report *report, const struct report_mpi *queues)
{
    if (queues->has_sends)
        add_progress(&report->mpi->sends, &queues->sends);
    if (queues->has_receives)
        add_progress(&report->mpi->receives, &queues->receives);
    if (queues->has_unexpected)
        add_unexpected(report, queues);
}
