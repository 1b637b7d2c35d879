/* SPDX-License-Identifier: MIT */
#include "mpi.h"

#include "mpi_calls.h"
#include "report.h"

enum call_class mpi_call_class(const char *call)
{
    const struct mpi_call *found = mpi_call_find(call);
    return found ? found->class : CALL_OTHER;
}

void mpi_group_append(struct arena *arena, mpi_group_t *group, int32_t rank)
{
    struct mpi_run *last = group->count ? &group->items[group->count - 1] : NULL;
    if (last && last->count == 1 && rank != last->first)
        last->stride = rank - last->first;
    if (last && rank == last->first + (int64_t)last->count * last->stride)
        last->count++;
    else
        LIST_ADD(arena, *group, (struct mpi_run){.first = rank, .count = 1, .stride = 1});
}

mpi_group_t mpi_group_of_all(struct arena *arena, int32_t size)
{
    mpi_group_t group = {0};
    LIST_ADD(arena, group, (struct mpi_run){.count = size, .stride = 1});
    return group;
}

int32_t mpi_group_rank(const mpi_group_t *group, int64_t local_rank)
{
    FOR_EACH (run, *group) {
        if (local_rank >= 0 && local_rank < run->count)
            return (int32_t)(run->first + local_rank * run->stride);
        local_rank -= run->count;
    }
    return REPORT_NONE;
}

int32_t mpi_group_local_rank(const mpi_group_t *group, int64_t rank)
{
    int64_t before = 0;
    FOR_EACH (run, *group) {
        int64_t steps = (rank - run->first) / run->stride;
        if (steps >= 0 && steps < run->count && run->first + steps * run->stride == rank)
            return (int32_t)(before + steps);
        before += run->count;
    }
    return REPORT_NONE;
}

int64_t mpi_group_size(const mpi_group_t *group)
{
    int64_t size = 0;
    FOR_EACH (run, *group)
        size += run->count;
    return size;
}

bool mpi_set_peer(struct mpi_envelope *envelope, const struct mpi_communicator *communicator,
                  int32_t local_peer)
{
    const mpi_group_t *peers =
        communicator->kind == COMM_INTER ? &communicator->remote_members : &communicator->members;
    int32_t peer = local_peer == REPORT_ANY || communicator->kind == COMM_WORLD
                       ? local_peer
                       : mpi_group_rank(peers, local_peer);
    if (local_peer != REPORT_ANY
        && (local_peer < 0 || (peers->count && local_peer >= mpi_group_size(peers))))
        return false;
    envelope->peer = peer;
    envelope->local_peer = local_peer;
    return true;
}

static const struct mpi_envelope unknown_envelope = {REPORT_NONE, REPORT_NONE, REPORT_NONE,
                                                     REPORT_NONE};

struct report_mpi *mpi_new(struct report *report)
{
    report->mpi = report_alloc(report, 1, sizeof *report->mpi);
    *report->mpi = (struct report_mpi){.rank = REPORT_NONE,
                                       .size = REPORT_NONE,
                                       .calls = REPORT_NONE,
                                       .unchanged_ms = REPORT_NONE,
                                       .watched_until_ms = REPORT_NONE};
    return report->mpi;
}

struct mpi_communicator mpi_unknown_communicator(void)
{
    return (struct mpi_communicator){.context = REPORT_NONE, .collectives = REPORT_NONE};
}

struct mpi_request mpi_unknown_request(void)
{
    return (struct mpi_request){
        .envelope = unknown_envelope, .bytes = REPORT_NONE, .sequence = REPORT_NONE};
}

struct mpi_wait *mpi_wait_new(struct report *report, struct report_thread *thread, const char *call)
{
    thread->blocked = false;
    thread->wait = report_alloc(report, 1, sizeof *thread->wait);
    *thread->wait = (struct report_wait){.kind = WAIT_MPI,
                                         .mpi = {.call = call,
                                                 .envelope = unknown_envelope,
                                                 .root = REPORT_NONE,
                                                 .sequence = REPORT_NONE,
                                                 .lasted_ms = REPORT_NONE}};
    return &thread->wait->mpi;
}

const struct mpi_communicator *mpi_communicator(const struct report *report, int32_t index)
{
    return report->mpi && index >= 0 ? &report->mpi->communicators.items[index] : NULL;
}

int64_t mpi_rank(const struct report *report)
{
    return report->mpi && report->mpi->rank >= 0 ? report->mpi->rank : report->rank;
}
