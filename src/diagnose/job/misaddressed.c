/* SPDX-License-Identifier: MIT */
#include "misaddressed.h"

#include "util/hash.h"

static uint64_t key_of(int64_t rank, const struct comm *comm, int32_t tag)
{
    return hash_number(hash_number(comm->identity, (uint64_t)rank), (uint64_t)tag);
}

/* A wildcard would make any message look alike. */
static bool is_specific(const struct transfer *receive)
{
    return receive && !receive->internal && receive->peer >= 0 && receive->tag >= 0
           && receive->comm->identity;
}

/* `waiters` is keyed by the awaited rank, or else by the waiter's own. */
static struct misaddressed search(const struct world *world, const struct map *waiters,
                                  bool by_source)
{
    FOR_EACH (process, world->ranks)
        FOR_EACH (message, (*process)->mpi->incoming) {
            int64_t rank = by_source ? message->source : (*process)->rank;
            const struct process *waiter =
                map_get(waiters, key_of(rank, message->comm, message->tag));
            if (waiter && traffic_is_stray(*process, message))
                return (struct misaddressed){message, *process, waiter};
        }
    return (struct misaddressed){0};
}

static struct misaddressed find(const struct cause *cause, bool by_source)
{
    struct map waiters = {0};
    FOR_EACH (process, cause->ranks)
        FOR_EACH (call, (*process)->mpi->calls) {
            const struct transfer *receive = call->receive;
            if (!is_specific(receive))
                continue;
            int64_t rank = by_source ? receive->peer : (*process)->rank;
            map_put(&waiters, key_of(rank, receive->comm, receive->tag), *process);
        }
    struct misaddressed found = search(cause->ranks.items[0]->mpi->world, &waiters, by_source);
    map_clear(&waiters, NULL);
    return found;
}

struct misaddressed misaddressed_find(const struct cause *cause)
{
    struct misaddressed found = find(cause, false);
    return found.message ? found : find(cause, true);
}
