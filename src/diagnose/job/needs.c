/* SPDX-License-Identifier: MIT */
#include "needs.h"

#include "traffic.h"
#include "util/hash.h"

enum {
    MAX_MEETINGS = 32, /* different collectives that are under way on one communicator */
    MAX_NEEDS = 4096   /* of one rank's requests, each of which is compared with the others */
};

/* One reason for a call to wait. */
struct need {
    const struct process *process;
    struct call *call;
    node_t waiter; /* the call's node, or one that stands between */
    node_t node;
    const struct transfer *receive;
    const struct transfer *send;
    const struct collective *collective;
};

struct builder {
    struct solver *solver;
    node_t missing;     /* any rank that is not in the report */
    node_t unknown;     /* what a call waits for where that is not known */
    node_t nothing;     /* it goes on */
    struct map shared;  /* nodes that many ranks await */
    struct map counted; /* those of them for any peer whose messages are all counted */
    struct map meeting_counts;
    VECTOR(struct need) needs;

    struct process *process; /* whose needs are being added */
    size_t request_count;
};

/* Counts one more request, and gives false once the rank has more than MAX_NEEDS. */
static bool has_room(struct builder *builder)
{
    return builder->request_count++ < MAX_NEEDS;
}

static node_t node_of_rank(const struct builder *builder, int64_t rank)
{
    const struct process *process = world_find(builder->process->mpi->world, rank);
    return process ? process->node : builder->missing;
}

static node_t await(struct builder *builder, const struct call *call, bool has_proof,
                    node_t awaited)
{
    bool has_lasted =
        call->has_lasted && (has_proof || world_was_watched_at_once(builder->process->mpi->world));
    enum grade grade = has_proof && call->is_settled ? GRADE_PROVEN
                       : has_lasted                  ? GRADE_LASTED
                                                     : GRADE_SEEN;
    node_t node = solver_add(builder->solver, NEEDS_ALL_OF, grade);
    solver_link(builder->solver, node, awaited);
    return node;
}

/* ---- Groups of ranks ---- */

/* The peers that are in the report.  The time depends on the report, not on the size claimed. */
static processes_t present_peers(const struct world *world, const struct comm *comm)
{
    processes_t peers = {0};
    if ((size_t)mpi_group_size(&comm->peers) > 2 * world->ranks.count) {
        FOR_EACH (process, world->ranks)
            if (mpi_group_local_rank(&comm->peers, (*process)->rank) >= 0)
                VECTOR_ADD(peers, *process);
        return peers;
    }
    FOR_EACH (run, comm->peers)
        for (int64_t i = 0; i < run->count; i++) {
            struct process *process = world_find(world, run->first + i * run->stride);
            if (process)
                VECTOR_ADD(peers, process);
        }
    return peers;
}

/* Any of a communicator's peers. */
static node_t any_peer(struct builder *builder, const struct comm *comm)
{
    uint64_t key = hash_number((uintptr_t)comm, builder->process->mpi->counting);
    if (map_get(&builder->shared, key))
        return (node_t)map_get_index(&builder->shared, key);
    processes_t peers = present_peers(builder->process->mpi->world, comm);
    bool is_counted = true;
    FOR_EACH (peer, peers)
        is_counted &= traffic_is_counted(builder->process, *peer, comm);
    node_t node = solver_add(builder->solver, NEEDS_ANY_OF, GRADE_PROVEN);
    FOR_EACH (peer, peers)
        solver_link(builder->solver, node, (*peer)->node);
    if (peers.count < (size_t)mpi_group_size(&comm->peers))
        solver_link(builder->solver, node, builder->missing);
    free(peers.items);
    map_put_index(&builder->shared, key, node);
    if (is_counted)
        map_add(&builder->counted, node);
    return node;
}

/* ---- Point to point ---- */

static bool are_alike(const struct transfer *a, const struct transfer *b)
{
    return a->comm == b->comm && a->tag == b->tag && a->internal == b->internal;
}

/* The requests like `request`, itself included; with `awaited`, only those of its thread. */
static int64_t count_alike(const transfers_t *requests, const struct transfer *request,
                           bool awaited)
{
    int64_t count = 0;
    FOR_PEER (other, *requests, request->peer)
        count += are_alike(other, request) && (!awaited || other->thread == request->thread);
    return count;
}

static node_t need_message(struct builder *builder, const struct call *call,
                           const struct transfer *receive)
{
    const struct process *process = builder->process;
    const struct rank *rank = process->mpi;
    if (!has_room(builder))
        return builder->unknown;
    if (receive->match == MATCH_FOUND)
        return builder->nothing;
    /* Records do not say which of several like receives have got their messages. */
    bool is_by_records = rank->counting == COUNTING_RECEIPTS;
    int64_t wanted = is_by_records && call->class == CALL_WAIT_ALL
                         ? count_alike(&rank->receives, receive, true)
                         : 1;
    if (traffic_available(process, receive) >= wanted)
        return builder->nothing;
    if (receive->peer == REPORT_NONE || rank->world->has_stray_send
        || (receive->peer == REPORT_ANY && !receive->comm->peers.count))
        return builder->unknown;

    bool is_open =
        !receive->presumed && (is_by_records || receive->probe || receive->match == MATCH_NONE);
    if (receive->peer == REPORT_ANY) {
        node_t peers = any_peer(builder, receive->comm);
        return await(builder, call, is_open && map_get(&builder->counted, peers), peers);
    }
    const struct process *sender = world_find(rank->world, receive->peer);
    return await(builder, call,
                 is_open && sender && traffic_is_counted(process, sender, receive->comm),
                 node_of_rank(builder, receive->peer));
}

/* By the library's own queues.  Its answers to a large message are not counted, so a send that the
   receiver no longer shows may be about to complete. */
static node_t need_receive_by_arrivals(struct builder *builder, const struct call *call,
                                       const struct transfer *send, const struct process *receiver)
{
    const struct process *process = builder->process;
    bool in_flight = traffic_at(receiver, process, send, IN_FLIGHT) > 0;
    if (send->synchronous && !in_flight
        && traffic_at(receiver, process, send, UNMATCHED)
               >= count_alike(&process->mpi->sends, send, false))
        return await(builder, call, true, receiver->node);
    /* A rank that is not in MPI takes nothing in. */
    bool is_outside_mpi = !receiver->mpi->calls.count || receiver->mpi->is_halted;
    if (is_outside_mpi)
        return await(builder, call,
                     send->synchronous && in_flight && !traffic_takers(receiver, process, send)
                         && (call->class == CALL_SEND || process->mpi->is_confirmed),
                     receiver->node);
    if (!send->synchronous || !in_flight || traffic_takers(receiver, process, send))
        return builder->nothing;
    return await(builder, call, call->class == CALL_SEND || process->mpi->is_confirmed,
                 receiver->node);
}

/* By the program's calls.  A library that would buffer a message does so at once. */
static node_t need_receive_by_receipts(struct builder *builder, const struct call *call,
                                       const struct transfer *send, const struct process *receiver)
{
    const struct process *process = builder->process;
    int64_t takers = traffic_takers(receiver, process, send);
    int64_t surplus = traffic_at(receiver, process, send, UNRECEIVED) - takers;
    /* A blocking send is the latest, and messages do not overtake each other. */
    int64_t later =
        call->class == CALL_SEND ? 0 : count_alike(&process->mpi->sends, send, false) - 1;
    if (call->class == CALL_WAIT_ALL)
        later -= count_alike(&process->mpi->sends, send, true) - 1;
    if (surplus <= later)
        return builder->nothing;
    if (!traffic_is_pooled(receiver, process, send))
        return await(builder, call, send->synchronous || call->has_lasted, receiver->node);
    /* The surplus may all have other tags, so only a call that lasts shows this one to be in it. */
    if (takers)
        return builder->nothing;
    return call->request_count == 1 ? await(builder, call, call->has_lasted, receiver->node)
                                    : builder->unknown;
}

static node_t need_receive(struct builder *builder, const struct call *call,
                           const struct transfer *send)
{
    const struct process *process = builder->process;
    if (send->match == MATCH_FOUND)
        return builder->nothing;
    if (send->peer < 0 || !has_room(builder))
        return builder->unknown;
    const struct process *receiver = world_find(process->mpi->world, send->peer);
    if (!receiver)
        return builder->missing;
    if (send->presumed || !traffic_is_counted(process, receiver, send->comm))
        return traffic_takers(receiver, process, send)
                   ? builder->nothing
                   : await(builder, call, false, receiver->node);
    return process->mpi->counting == COUNTING_ARRIVALS
               ? need_receive_by_arrivals(builder, call, send, receiver)
               : need_receive_by_receipts(builder, call, send, receiver);
}

/* ---- Collectives ---- */

static bool collectives_differ(const struct collective *a, const struct collective *b)
{
    bool roots_differ = a->root >= 0 && b->root >= 0 && a->root != b->root && !a->comm->is_inter;
    return a->call && b->call && (a->call != b->call || roots_differ);
}

/* Without counts, a member that is not in it now may as well have left it. */
static bool is_absent(const struct process *member, const struct collective *collective)
{
    const struct membership *membership = rank_membership(member->mpi, collective->comm);
    bool is_counted = collective->sequence >= 0;
    FOR_EACH (own, member->mpi->collectives)
        if (comms_may_be_same(own->comm, collective->comm)
            && (!is_counted || own->sequence == collective->sequence)
            && (is_counted || !collectives_differ(own, collective)))
            return own->comm->identity && collectives_differ(own, collective);
    if (!is_counted)
        return true;
    return membership && membership->collectives >= 0
           && membership->collectives < collective->sequence;
}

/* The members that have not entered a collective: all of them, or any one. */
static node_t absentees(struct builder *builder, const struct collective *collective,
                        enum needs needs)
{
    const struct comm *comm = collective->comm;
    uint64_t key = hash_number(hash_number((uintptr_t)comm, (uintptr_t)collective->call), needs);
    key = hash_number(hash_number(key, (uint64_t)collective->sequence), (uint64_t)collective->root);
    if (map_get(&builder->shared, key))
        return (node_t)map_get_index(&builder->shared, key);
    size_t meetings = (size_t)map_get_index(&builder->meeting_counts, (uintptr_t)comm) + 1;
    if (meetings == MAX_MEETINGS)
        return builder->unknown;
    map_put_index(&builder->meeting_counts, (uintptr_t)comm, meetings);

    struct solver *solver = builder->solver;
    node_t node = solver_add(solver, needs, GRADE_PROVEN);
    size_t edge_count = solver->edges.count;
    processes_t peers = present_peers(builder->process->mpi->world, comm);
    FOR_EACH (peer, peers)
        if (is_absent(*peer, collective))
            solver_link(solver, node, (*peer)->node);
    if (peers.count < (size_t)mpi_group_size(&comm->peers))
        solver_link(solver, node, builder->missing);
    if (solver->edges.count == edge_count)
        node = builder->nothing;
    free(peers.items);
    map_put_index(&builder->shared, key, node);
    return node;
}

static node_t need_members(struct builder *builder, const struct call *call,
                           const struct collective *collective)
{
    const struct process *process = builder->process;
    if (!collective->call || !collective->comm->identity || !collective->comm->peers.count)
        return builder->unknown;
    unsigned traits = collective->call->traits;
    bool is_counted = collective->sequence >= 0;
    int64_t root = collective->comm->is_inter ? REPORT_NONE : collective->root;
    if (traits & (NEEDS_ALL | COMBINES_ALL) || (traits & TO_ROOT && root == process->rank)) {
        /* Only one that moves no data could return without them, and that at once. */
        bool has_proof = is_counted && (traits & NEEDS_ALL || process->mpi->is_confirmed);
        return await(builder, call, has_proof, absentees(builder, collective, NEEDS_ALL_OF));
    }
    const struct process *source = world_find(process->mpi->world, root);
    if (traits & FROM_ROOT && is_counted && source && is_absent(source, collective))
        return await(builder, call, call->has_lasted, source->node);
    node_t node = await(builder, call, false, absentees(builder, collective, NEEDS_ANY_OF));
    if (!is_counted)
        builder->solver->nodes.items[node].grade = GRADE_SEEN;
    return node;
}

static bool serves(const struct transfer *request, report_lwp_t lwp, const struct comm *comm)
{
    return request->internal
           && (request->thread ? request->thread == lwp : comms_may_be_same(request->comm, comm));
}

/* The library's own messages for collectives on `comm`, of which any one may move them on. */
static bool need_own_messages(struct builder *builder, const struct call *call, report_lwp_t lwp,
                              const struct comm *comm, node_t *node)
{
    const struct rank *rank = builder->process->mpi;
    struct solver *solver = builder->solver;
    if (rank->counting != COUNTING_ARRIVALS)
        return false;
    *node = solver_add(solver, NEEDS_ANY_OF, GRADE_PROVEN);
    size_t edge_count = solver->edges.count;
    FOR_EACH (receive, rank->receives)
        if (serves(receive, lwp, comm))
            solver_link(solver, *node, need_message(builder, call, receive));
    FOR_EACH (send, rank->sends)
        if (serves(send, lwp, comm))
            solver_link(solver, *node, need_receive(builder, call, send));
    if (solver->edges.count == edge_count)
        solver->nodes.items[*node].grade = GRADE_NONE;
    return solver->edges.count > edge_count;
}

static node_t need_collective(struct builder *builder, const struct call *call,
                              const struct collective *collective)
{
    node_t messages;
    if (!has_room(builder))
        return builder->unknown;
    if (!need_own_messages(builder, call, call->lwp, collective->comm, &messages))
        return need_members(builder, call, collective);
    if (collective->sequence < 0)
        return messages;
    node_t both = solver_add(builder->solver, NEEDS_ALL_OF, GRADE_PROVEN);
    solver_link(builder->solver, both, messages);
    solver_link(builder->solver, both, need_members(builder, call, collective));
    return both;
}

/* ---- Calls and ranks ---- */

static void add_need(struct builder *builder, node_t waiter, struct need need)
{
    solver_link(builder->solver, waiter, need.node);
    need.waiter = waiter;
    need.process = builder->process;
    VECTOR_ADD(builder->needs, need);
}

static bool is_awaited(const struct transfer *request, const struct call *call)
{
    return request->thread == call->lwp && !request->internal;
}

static size_t count_requests(const struct rank *rank, const struct call *call)
{
    size_t count = 0;
    FOR_EACH (receive, rank->receives)
        count += is_awaited(receive, call);
    FOR_EACH (send, rank->sends)
        count += is_awaited(send, call);
    FOR_EACH (collective, rank->collectives)
        count += collective->thread == call->lwp;
    return count;
}

/* Records do not show whether a send has been buffered.  If a call for all of several requests
   lasts, that only says that one of them is not complete. */
static void add_sends(struct builder *builder, struct call *call)
{
    const struct rank *rank = builder->process->mpi;
    struct solver *solver = builder->solver;
    bool is_by_records = rank->counting == COUNTING_RECEIPTS && call->class == CALL_WAIT_ALL;
    node_t one_of_them = 0;
    size_t doubtful = 0;
    FOR_EACH (send, rank->sends) {
        if (!is_awaited(send, call))
            continue;
        struct need need = {.call = call, .send = send, .node = need_receive(builder, call, send)};
        if (!is_by_records || send->synchronous || need.node == builder->nothing) {
            add_need(builder, call->node, need);
            continue;
        }
        if (!doubtful++) {
            one_of_them = solver_add(solver, NEEDS_ANY_OF, GRADE_SEEN);
            solver_link(solver, call->node, one_of_them);
        }
        add_need(builder, one_of_them, need);
    }
    if (doubtful == call->request_count)
        solver->nodes.items[one_of_them].grade = GRADE_PROVEN;
}

static void add_call(struct builder *builder, struct call *call)
{
    const struct rank *rank = builder->process->mpi;
    struct solver *solver = builder->solver;
    bool needs_any = call->class == CALL_WAIT_ANY;
    call->request_count = count_requests(rank, call);
    if (call->class == CALL_OTHER || rank->world->is_mixed) {
        call->node = builder->unknown;
        return;
    }
    if (!call->request_count) {
        /* The library may show a non-blocking collective only by its messages. */
        node_t messages;
        bool is_shown = call->requests_known
                        && need_own_messages(builder, call, call->lwp, call->comm, &messages);
        call->node = is_shown               ? messages
                     : call->requests_known ? builder->nothing
                                            : builder->unknown;
        return;
    }
    call->node = solver_add(solver, needs_any ? NEEDS_ANY_OF : NEEDS_ALL_OF, GRADE_PROVEN);
    FOR_EACH (receive, rank->receives)
        if (is_awaited(receive, call))
            add_need(builder, call->node,
                     (struct need){.call = call,
                                   .receive = receive,
                                   .node = need_message(builder, call, receive)});
    add_sends(builder, call);
    FOR_EACH (collective, rank->collectives)
        if (collective->thread == call->lwp)
            add_need(builder, call->node,
                     (struct need){.call = call,
                                   .collective = collective,
                                   .node = need_collective(builder, call, collective)});
    if (!call->requests_known && (needs_any || call->class == CALL_WAIT_ALL))
        solver_link(solver, call->node, builder->unknown);
}

/* A non-blocking collective that has no message pending is about to start its next ones. */
static bool is_between_rounds(const struct rank *rank)
{
    if (rank->counting != COUNTING_ARRIVALS || rank->is_confirmed)
        return false;
    struct map served = {0};
    const transfers_t queues[] = {rank->receives, rank->sends};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        FOR_EACH (request, queues[i])
            if (request->internal && !request->thread)
                map_add(&served, (uintptr_t)request->comm);
    bool is_between = false;
    FOR_EACH (collective, rank->collectives)
        is_between |= !collective->thread && !map_get(&served, (uintptr_t)collective->comm);
    map_clear(&served, NULL);
    return is_between;
}

static void add_rank(struct builder *builder, struct process *process)
{
    static const struct comm any_comm;
    struct rank *rank = process->mpi;
    struct job_node *node = &builder->solver->nodes.items[process->node];
    builder->process = process;
    builder->request_count = 0;
    node->grade = rank->rest;
    if (rank->is_halted || rank->is_finalizing)
        return;
    if (rank->has_moved)
        node->grade = GRADE_NONE;
    if (rank->has_moved || rank->rest == GRADE_BUSY || !rank->calls.count)
        return;
    FOR_EACH (call, rank->calls) {
        add_call(builder, call);
        solver_link(builder->solver, process->node, call->node);
    }
    /* While it waits, the library goes on with its non-blocking collectives. */
    node_t background;
    if (need_own_messages(builder, rank->calls.items, 0, &any_comm, &background))
        solver_link(builder->solver, process->node, background);
    if (is_between_rounds(rank))
        solver_link(builder->solver, process->node, builder->nothing);
}

/* Of needs that hold equally, one for which a wrong message has come says most. */
static void choose_firmest_needs(const struct builder *builder)
{
    FOR_EACH (need, builder->needs) {
        struct call *call = need->call;
        if (!solver_holds(builder->solver, call->node, need->waiter)
            || !solver_holds(builder->solver, need->waiter, need->node))
            continue;
        const struct incoming *near_miss = need->receive && !call->near_miss
                                               ? traffic_near_miss(need->process, need->receive)
                                               : NULL;
        if (call->held_count++ && !near_miss)
            continue;
        call->receive = need->receive;
        call->send = need->send;
        call->collective = need->collective;
        call->near_miss = near_miss;
    }
}

void needs_solve(struct job *job, struct solver *solver)
{
    for (size_t i = 0; i < job->processes.count; i++)
        solver_add(solver, NEEDS_ANY_OF, GRADE_NONE);
    struct builder builder = {.solver = solver};
    builder.missing = solver_add(solver, NEEDS_ANY_OF, GRADE_UNKNOWN);
    builder.unknown = solver_add(solver, NEEDS_ANY_OF, GRADE_UNKNOWN);
    builder.nothing = solver_add(solver, NEEDS_ANY_OF, GRADE_NONE);
    FOR_EACH (world, job->worlds) {
        traffic_match(*world);
        FOR_EACH (process, (*world)->ranks)
            add_rank(&builder, *process);
    }
    solver_solve(solver);
    choose_firmest_needs(&builder);
    map_clear(&builder.shared, NULL);
    map_clear(&builder.counted, NULL);
    map_clear(&builder.meeting_counts, NULL);
    free(builder.needs.items);
}
