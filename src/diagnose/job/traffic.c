/* SPDX-License-Identifier: MIT */
#include "traffic.h"

#include "util/hash.h"

enum { ARRIVAL_MODULUS = 1 << 16 };

bool traffic_is_counted(const struct process *a, const struct process *b, const struct comm *comm)
{
    /* A communicator that one has freed has taken its counts with it. */
    return a->mpi->counting != COUNTING_NONE && a->mpi->counting == b->mpi->counting
           && rank_membership(a->mpi, comm) && rank_membership(b->mpi, comm);
}

static void add_incoming(struct process *receiver, struct incoming incoming)
{
    incoming.order = peer_order(incoming.source);
    VECTOR_ADD(receiver->mpi->incoming, incoming);
}

/* ---- Counts ---- */

/* The messages from one rank to another on one communicator, with one tag or with the rest. */
struct balance {
    struct process *sender;
    struct process *receiver;
    const struct comm *comm;
    int32_t tag;
    bool at_sender; /* that end has a channel for just this */
    bool at_receiver;
    bool is_unknown;
    uint64_t excess; /* sent and not received; it wraps if the receiver was read later */
};

struct ledger {
    VECTOR(struct balance) balances;
    struct map by_key;
};

static uint64_t balance_key(const struct balance *balance, int32_t tag)
{
    uint64_t ends = (uint64_t)balance->sender->node << 32 | balance->receiver->node;
    return hash_number(hash_number(balance->comm->identity, ends), (uint64_t)tag);
}

static struct balance *find_balance(struct ledger *ledger, struct balance wanted)
{
    uint64_t key = balance_key(&wanted, wanted.tag);
    if (!map_get(&ledger->by_key, key))
        map_put_index(&ledger->by_key, key, VECTOR_ADD(ledger->balances, wanted));
    return &ledger->balances.items[map_get_index(&ledger->by_key, key)];
}

static void enter_channel(struct ledger *ledger, struct process *process,
                          const struct mpi_channel *channel)
{
    struct rank *rank = process->mpi;
    struct process *peer = world_find(rank->world, channel->peer);
    if (!peer || channel->communicator < 0)
        return;
    const struct comm *comm = rank->comms.items[channel->communicator];
    if (!traffic_is_counted(process, peer, comm))
        return;
    int64_t taken = rank->counting == COUNTING_ARRIVALS ? channel->arrived : channel->received;
    struct balance *out = find_balance(
        ledger,
        (struct balance){.sender = process, .receiver = peer, .comm = comm, .tag = channel->tag});
    out->at_sender = true;
    out->excess += (uint64_t)channel->sent;
    out->is_unknown |= channel->sent < 0;
    struct balance *in = find_balance(
        ledger,
        (struct balance){.sender = peer, .receiver = process, .comm = comm, .tag = channel->tag});
    in->at_receiver = true;
    in->excess -= (uint64_t)taken;
    in->is_unknown |= taken < 0;
}

/* An end that has no channel for a tag may count it among the rest. */
static void pool_tags(struct ledger *ledger)
{
    FOR_EACH (balance, ledger->balances) {
        int32_t index = map_get_index(&ledger->by_key, balance_key(balance, REPORT_NONE));
        if (balance->tag == REPORT_NONE || index < 0)
            continue;
        struct balance *rest = &ledger->balances.items[index];
        if ((rest->at_sender && !balance->at_sender)
            || (rest->at_receiver && !balance->at_receiver)) {
            rest->excess += balance->excess;
            balance->excess = 0;
        }
    }
}

/* Whether more messages have arrived than had been sent when the sender was read.  It has then
   gone on since, and may have made a new communicator with an old one's context and fresh counts.
   The other reading of such a count is a flood of messages, which would leave sends pending. */
static bool is_outdated(const struct balance *balance)
{
    const struct rank *sender = balance->sender->mpi;
    return sender->counting == COUNTING_ARRIVALS && !balance->is_unknown
           && balance->excess % ARRIVAL_MODULUS > ARRIVAL_MODULUS / 2 + sender->sends.count;
}

static void match_counts(struct world *world)
{
    struct ledger ledger = {0};
    FOR_EACH (process, world->ranks)
        FOR_EACH (channel, (*process)->mpi->channels)
            enter_channel(&ledger, *process, channel);
    pool_tags(&ledger);
    FOR_EACH (balance, ledger.balances) {
        bool of_arrivals = balance->receiver->mpi->counting == COUNTING_ARRIVALS;
        int64_t excess =
            (int64_t)(of_arrivals ? balance->excess % ARRIVAL_MODULUS : balance->excess);
        balance->sender->mpi->has_moved |= is_outdated(balance);
        bool is_exact = excess > 0 && !balance->is_unknown && !of_arrivals;
        if (excess || balance->is_unknown)
            add_incoming(balance->receiver,
                         (struct incoming){.comm = balance->comm,
                                           .source = (int32_t)balance->sender->rank,
                                           .tag = is_exact ? balance->tag : REPORT_NONE,
                                           .count = is_exact ? MIN(excess, INT32_MAX) : INT32_MAX,
                                           .whereabouts = is_exact ? UNRECEIVED : IN_FLIGHT});
    }
    free(ledger.balances.items);
    map_clear(&ledger.by_key, NULL);
}

/* ---- Queues ---- */

static struct incoming incoming_of(const struct transfer *transfer, int64_t source,
                                   enum whereabouts whereabouts)
{
    return (struct incoming){.comm = transfer->comm,
                             .source = (int32_t)source,
                             .tag = transfer->tag < 0 ? REPORT_NONE : transfer->tag,
                             .count = 1,
                             .whereabouts = whereabouts,
                             .internal = transfer->internal,
                             .synchronous = transfer->synchronous};
}

static void match_queues(struct process *process)
{
    struct rank *rank = process->mpi;
    FOR_EACH (message, rank->unexpected)
        add_incoming(process, incoming_of(message, message->peer, UNMATCHED));
    /* A call that is known only by its arguments may be the one that has found its message. */
    FOR_EACH (receive, rank->receives)
        if (receive->match == MATCH_FOUND && !receive->thread && !receive->internal)
            add_incoming(process, incoming_of(receive, receive->peer, IN_FLIGHT));
    FOR_EACH (send, rank->sends) {
        struct process *receiver = world_find(rank->world, send->peer);
        if (receiver && !traffic_is_counted(process, receiver, send->comm))
            add_incoming(receiver, incoming_of(send, process->rank, OFFERED));
        rank->world->has_stray_send |= send->peer == REPORT_NONE;
    }
}

void traffic_match(struct world *world)
{
    match_counts(world);
    FOR_EACH (process, world->ranks)
        match_queues(*process);
    FOR_EACH (process, world->ranks)
        VECTOR_SORT((*process)->mpi->incoming);
}

/* ---- Questions ---- */

/* A tag that is not known may be any. */
static bool tags_may_match(int32_t a, int32_t b)
{
    return a < 0 || b < 0 || a == b;
}

static int64_t offer(const struct incoming *message, const struct transfer *receive)
{
    if (!comms_may_be_same(message->comm, receive->comm))
        return 0;
    if (message->whereabouts == IN_FLIGHT && message->tag == REPORT_NONE)
        return message->count;
    /* The tags of a collective's messages are not known, but the library has compared them. */
    if (message->internal != receive->internal
        || (message->internal && message->whereabouts == UNMATCHED))
        return 0;
    return tags_may_match(message->tag, receive->tag) ? message->count : 0;
}

int64_t traffic_available(const struct process *receiver, const struct transfer *receive)
{
    int64_t count = 0;
    if (receive->peer == REPORT_ANY) {
        FOR_EACH (message, receiver->mpi->incoming)
            count += offer(message, receive);
        return count;
    }
    FOR_PEER (message, receiver->mpi->incoming, receive->peer)
        count += offer(message, receive);
    FOR_PEER (message, receiver->mpi->incoming, REPORT_NONE)
        count += offer(message, receive);
    return count;
}

int64_t traffic_at(const struct process *receiver, const struct process *sender,
                   const struct transfer *send, enum whereabouts whereabouts)
{
    int64_t count = 0;
    FOR_PEER (message, receiver->mpi->incoming, sender->rank) {
        bool is_like = whereabouts != UNMATCHED
                       || (message->synchronous && message->internal == send->internal);
        if (message->whereabouts == whereabouts && is_like
            && comms_may_be_same(message->comm, send->comm)
            && tags_may_match(message->tag, send->tag))
            count += message->count;
    }
    return count;
}

bool traffic_is_pooled(const struct process *receiver, const struct process *sender,
                       const struct transfer *send)
{
    FOR_PEER (message, receiver->mpi->incoming, sender->rank)
        if (message->tag == REPORT_NONE && comms_may_be_same(message->comm, send->comm))
            return true;
    return false;
}

int64_t traffic_takers(const struct process *receiver, const struct process *sender,
                       const struct transfer *send)
{
    const int64_t sources[] = {sender->rank, REPORT_ANY, REPORT_NONE};
    int64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        FOR_PEER (receive, receiver->mpi->receives, sources[i])
            count += receive->internal == send->internal
                     && comms_may_be_same(receive->comm, send->comm)
                     && tags_may_match(receive->tag, send->tag);
    return count;
}

bool traffic_is_stray(const struct process *receiver, const struct incoming *message)
{
    const struct process *sender = world_find(receiver->mpi->world, message->source);
    struct transfer send = {.comm = message->comm, .tag = message->tag};
    return sender && !message->internal && message->whereabouts != IN_FLIGHT
           && message->tag != REPORT_NONE
           && (message->whereabouts == UNMATCHED
               || traffic_takers(receiver, sender, &send) < message->count);
}

const struct incoming *traffic_near_miss(const struct process *receiver,
                                         const struct transfer *receive)
{
    const struct incoming *found = NULL;
    FOR_EACH (message, receiver->mpi->incoming) {
        bool same_comm = comms_may_be_same(message->comm, receive->comm);
        bool same_tag = tags_may_match(message->tag, receive->tag);
        if ((receive->peer != REPORT_ANY && receive->peer != message->source)
            || same_comm == same_tag || !traffic_is_stray(receiver, message))
            continue;
        /* The same tag on another communicator is the more telling. */
        if (!found || same_tag)
            found = message;
    }
    return found;
}
