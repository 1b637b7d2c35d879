/* SPDX-License-Identifier: MIT */
#include "parties.h"

#include <inttypes.h>

#include "diagnose/text/say.h"
#include "needs.h"
#include "traffic.h"

enum {
    MAX_GROUPS = 6,   /* of the ranks in one list */
    MAX_UNFOLDED = 4, /* ranks that differ only in their peers or tags */
    MAX_PARTIES = 48
};

struct party_call {
    int32_t party;
    const struct call *call;
};

/* A rank, with one of its calls if it is in any. */
struct entry {
    struct process *process;
    const struct call *call;
};

typedef VECTOR(struct entry) entries_t;

/* Some entries that one line describes. */
struct group {
    const struct entry *items;
    size_t count;
};

/* ---- Phrases ---- */

report_numbers_t take_distinct(struct report *report, numbers_t *numbers)
{
    report_numbers_t distinct = {0};
    VECTOR_SORT(*numbers);
    FOR_EACH (number, *numbers)
        if (number == numbers->items || *number != number[-1])
            LIST_ADD(&report->arena, distinct, (uint32_t)*number);
    free(numbers->items);
    *numbers = (numbers_t){0};
    return distinct;
}

const char *say_processes(const struct job *job, const processes_t *processes)
{
    struct report *report = job->storage;
    bool are_ranks = true;
    FOR_EACH (process, *processes)
        are_ranks &= (*process)->rank >= 0;
    numbers_t ids = {0};
    FOR_EACH (process, *processes)
        VECTOR_ADD(ids, are_ranks ? (*process)->rank : MAX((*process)->pid, 0));
    report_numbers_t numbers = take_distinct(report, &ids);
    const char *noun = are_ranks ? by_count(numbers.count, "rank", "ranks")
                                 : by_count(numbers.count, "process", "processes");
    const char *text = SAY("%s %s", noun, say_numbers(report, numbers.items, numbers.count));

    const struct rank *rank = processes->count ? processes->items[0]->mpi : NULL;
    return job->worlds.count > 1 && rank && rank->world->name
               ? SAY("%s of job %s", text, rank->world->name)
               : text;
}

static const struct transfer *request_of(const struct entry *entry)
{
    return entry->call ? call_request(entry->call) : NULL;
}

/* How far round the world its peer is, the shorter way. */
static int64_t distance_of(const struct entry *entry)
{
    int64_t size = entry->process->mpi->world->size;
    int64_t distance = request_of(entry)->peer - entry->process->rank;
    if (size > 0 && 2 * llabs(distance) > size)
        distance += distance > 0 ? -size : size;
    return distance;
}

static const char *say_peer(struct report *report, struct group group)
{
    int32_t peer = request_of(group.items)->peer;
    bool same_peer = true;
    bool same_distance = true;
    FOR_EACH (entry, group) {
        same_peer &= request_of(entry)->peer == peer;
        same_distance &= distance_of(entry) == distance_of(group.items);
    }
    if (same_peer)
        return peer == REPORT_ANY ? "any rank"
               : peer < 0         ? "a rank that is not known"
                                  : SAY("rank %d", peer);
    int64_t distance = distance_of(group.items);
    if (!same_distance)
        return SAY("other ranks (rank %d for rank %" PRId64 ")", peer, group.items->process->rank);
    if (llabs(distance) <= 1)
        return distance > 0 ? "the next rank" : distance < 0 ? "the previous rank" : "themselves";
    return SAY("the rank %lld %s their own", llabs(distance), distance > 0 ? "above" : "below");
}

static const char *say_tag(struct report *report, struct group group)
{
    int32_t tag = request_of(group.items)->tag;
    FOR_EACH (entry, group)
        if (request_of(entry)->tag != tag)
            return ", various tags";
    return tag == REPORT_ANY ? ", any tag" : tag < 0 ? "" : SAY(", tag %d", tag);
}

static const char *say_collective(struct report *report, const struct call *call)
{
    const struct collective *collective = call->collective;
    const char *comm = call_comm(call)->name;
    const char *text = "";
    if (collective && call->class != CALL_COLLECTIVE)
        text = SAY(" for %s", collective->call ? collective->call->name : "a collective");
    if (collective && collective->root >= 0)
        text = SAY("%s with root %d", text, collective->root);
    if (comm)
        text = SAY("%s on %s", text, comm);
    if (collective && collective->sequence > 0)
        text = SAY("%s (collective number %" PRId64 " there)", text, collective->sequence);
    return text;
}

/* What follows the name of the call. */
static const char *say_need(struct report *report, struct group group)
{
    const struct call *call = group.items->call;
    const struct transfer *request = request_of(group.items);
    if (!request)
        return say_collective(report, call);
    bool is_plain = call->class == CALL_SEND || call->class == CALL_RECEIVE;
    const char *way = call->receive ? is_plain ? "from" : "for a message from"
                      : is_plain    ? "to"
                                    : "for a send to";
    const char *comm = request->comm->name;
    const char *text = SAY(" %s %s%s%s%s", way, say_peer(report, group), say_tag(report, group),
                           comm ? ", on " : "", comm ? comm : "");
    size_t more = call->held_count - 1;
    if (!more)
        return text;
    return SAY("%s, %s for %zu %s", text, call->class == CALL_WAIT_ANY ? "or" : "and", more,
               by_count(more, "other request", "other requests"));
}

static const char *say_group(const struct parties *parties, struct group group)
{
    processes_t processes = {0};
    FOR_EACH (entry, group)
        VECTOR_ADD(processes, entry->process);
    const char *text = say_processes(parties->job, &processes);
    free(processes.items);
    return text;
}

static const char *say_line(const struct parties *parties, struct group group, enum party_role role)
{
    struct report *report = parties->job->storage;
    const struct call *call = group.items->call;
    const struct rank *rank = group.items->process->mpi;
    const char *who = say_group(parties, group);
    if (!call && rank->is_finalizing)
        return SAY("%s %s returned from MPI_Finalize", who, by_count(group.count, "has", "have"));
    if (!call)
        return SAY("%s %s", who, by_count(group.count, rank->doing, rank->all_doing));
    const char *need = say_need(report, group);
    return SAY("%s%s%s %s%s in %s%s%s%s", call->thread ? call->thread : "",
               call->thread ? " of " : "", who, by_count(group.count, "is", "are"),
               role == PARTY_VICTIM ? " held up" : "", call->name, need, *call->place ? "," : "",
               call->place);
}

/* ---- Parties ---- */

static int32_t add_party(struct parties *parties, enum party_role role, const char *text)
{
    if (parties->result->parties.count >= MAX_PARTIES)
        return REPORT_NONE;
    return (int32_t)LIST_ADD(&parties->job->storage->arena, parties->result->parties,
                             (struct job_party){.role = role, .text = text});
}

static void add_link(struct parties *parties, int32_t from, int32_t to)
{
    if (from < 0 || to < 0)
        return;
    report_numbers_t *awaits = &parties->result->parties.items[from].awaits;
    FOR_EACH (known, *awaits)
        if (*known == (uint32_t)to)
            return;
    LIST_ADD(&parties->job->storage->arena, *awaits, (uint32_t)to);
}

static int32_t add_line(struct parties *parties, enum party_role role, const char *text)
{
    report_append(parties->job->storage, &parties->lines, text);
    return add_party(parties, role, text);
}

static void join_party(struct parties *parties, int32_t party, struct group group)
{
    FOR_EACH (entry, group) {
        if (parties->of_node[entry->process->node] < 0)
            parties->of_node[entry->process->node] = party;
        if (party >= 0 && entry->call && entry->call->node)
            VECTOR_ADD(parties->calls, (struct party_call){party, entry->call});
    }
}

void add_trouble_party(struct parties *parties, const struct cause *cause, const char *text)
{
    int32_t party = add_party(parties, PARTY_CAUSE, text);
    FOR_EACH (process, cause->ranks)
        parties->of_node[(*process)->node] = party;
}

/* ---- Lines that follow a call's ---- */

static void show_near_miss(struct parties *parties, struct group group)
{
    struct report *report = parties->job->storage;
    const struct entry *entry = group.items;
    const struct incoming *message = entry->call->near_miss;
    struct process *sender = world_find(entry->process->mpi->world, message->source);
    const char *comm =
        comms_may_be_same(message->comm, entry->call->receive->comm) ? NULL : message->comm->name;
    const char *text =
        SAY("rank %d sent %s tag %d%s%s, which %s", message->source,
            group.count == 1 ? "it" : SAY("rank %" PRId64, entry->process->rank), message->tag,
            comm ? " on " : "", comm ? comm : "",
            message->whereabouts == UNMATCHED ? "lies unmatched" : "has not been received");
    if (group.count > 1) {
        report_append(report, &parties->lines, SAY("%s; and likewise for the others", text));
    } else if (sender->mpi->is_finalizing && sender->mpi->calls.count) {
        int32_t party = add_line(parties, PARTY_CAUSE, SAY("%s, and is now in MPI_Finalize", text));
        join_party(parties, party, (struct group){&(struct entry){sender, NULL}, 1});
    } else {
        report_append(report, &parties->lines, text);
    }
}

/* The threads of these ranks that wait within their own process for those in MPI. */
static void show_held_up(struct parties *parties, struct group group, int32_t party,
                         enum party_role role)
{
    struct report *report = parties->job->storage;
    const struct entry *first = group.items;
    const struct rank *rank = first->process->mpi;
    if (first->call != rank->calls.items)
        return;
    bool are_alike = true;
    FOR_EACH (entry, group) {
        const report_strings_t *lines = &entry->process->mpi->held_up;
        are_alike &= lines->count == rank->held_up.count;
        for (size_t i = 0; are_alike && i < lines->count; i++)
            are_alike = lines->items[i] == rank->held_up.items[i];
    }
    if (!rank->held_up.count)
        return;
    const char *who = say_group(parties, are_alike ? group : (struct group){first, 1});
    FOR_EACH (line, rank->held_up)
        add_link(parties, add_line(parties, role, SAY("in %s, %s", who, *line)), party);
}

static void show_group(struct parties *parties, struct group group, enum party_role role)
{
    int32_t party = add_line(parties, role, say_line(parties, group, role));
    join_party(parties, party, group);
    if (!group.items->call || role != PARTY_CAUSE)
        return;
    if (group.items->call->near_miss)
        show_near_miss(parties, group);
    show_held_up(parties, group, party, role);
}

/* ---- Folding ---- */

/* All that a line says of an entry, but its peer and its tag. */
static uint64_t hash_entry(const struct entry *entry)
{
    const struct call *call = entry->call;
    if (!call)
        return hash_number(entry->process->mpi->is_finalizing,
                           (uintptr_t)entry->process->mpi->doing);
    const struct transfer *request = request_of(entry);
    const struct collective *collective = call->collective;
    uint64_t hash = hash_number((uintptr_t)call->name, (uintptr_t)call->place);
    hash = hash_number(hash_number(hash, (uintptr_t)call->thread), call->held_count);
    hash = hash_number(hash_number(hash, call->send != NULL), call->near_miss != NULL);
    if (request)
        return hash_number(hash_number(hash, (uintptr_t)request->comm), request->peer < 0);
    if (!collective)
        return hash_number(hash, (uintptr_t)call->comm);
    hash = hash_number(hash_number(hash, (uintptr_t)collective->comm), (uintptr_t)collective->call);
    return hash_number(hash_number(hash, (uint64_t)collective->root),
                       (uint64_t)collective->sequence);
}

static bool needs_unfolding(struct group group)
{
    const struct transfer *first = request_of(group.items);
    bool differ = false;
    FOR_EACH (entry, group)
        differ |= first
                  && (request_of(entry)->peer != first->peer || request_of(entry)->tag != first->tag
                      || entry->call->near_miss);
    return differ && group.count <= MAX_UNFOLDED;
}

/* Those that have got a wrong message come first, and then the fewest. */
static int compare_groups(const void *left, const void *right)
{
    const entries_t *a = *(entries_t *const *)left;
    const entries_t *b = *(entries_t *const *)right;
    bool a_missed = a->items->call && a->items->call->near_miss;
    bool b_missed = b->items->call && b->items->call->near_miss;
    if (a_missed != b_missed)
        return COMPARE(b_missed, a_missed);
    if (a->count != b->count)
        return COMPARE(a->count, b->count);
    if (a->items->process != b->items->process)
        return COMPARE(a->items->process->rank, b->items->process->rank);
    return COMPARE(a->items->call, b->items->call);
}

static void show_ranks(struct parties *parties, const processes_t *ranks, enum party_role role)
{
    struct report *report = parties->job->storage;
    VECTOR(entries_t *) groups = {0};
    struct map by_hash = {0};
    FOR_EACH (process, *ranks) {
        const struct rank *rank = (*process)->mpi;
        size_t calls = role == PARTY_BUSY ? 0 : rank->calls.count;
        for (size_t i = 0; i < MAX(calls, 1); i++) {
            struct entry entry = {*process, calls ? &rank->calls.items[i] : NULL};
            uint64_t hash = hash_entry(&entry);
            entries_t *entries = map_get(&by_hash, hash);
            if (!entries) {
                entries = allocate(1, sizeof *entries);
                map_put(&by_hash, hash, entries);
                VECTOR_ADD(groups, entries);
            }
            VECTOR_ADD(*entries, entry);
        }
    }
    if (groups.count)
        qsort(groups.items, groups.count, sizeof(entries_t *), compare_groups);
    size_t left_out = 0;
    for (size_t i = 0; i < groups.count; i++) {
        struct group group = {groups.items[i]->items, groups.items[i]->count};
        /* The last is the largest, which the others differ from. */
        if (i + 1 >= MAX_GROUPS && i + 1 < groups.count)
            left_out += group.count;
        else if (!needs_unfolding(group))
            show_group(parties, group, role);
        else
            FOR_EACH (entry, group)
                show_group(parties, (struct group){entry, 1}, role);
        free(groups.items[i]->items);
    }
    if (left_out)
        report_append(report, &parties->lines, SAY("and %zu more", left_out));
    free(groups.items);
    map_clear(&by_hash, free);
}

void show_cause(struct parties *parties, const struct cause *cause)
{
    enum party_role role = cause->kind == CAUSE_BUSY      ? PARTY_BUSY
                           : cause->grade >= GRADE_LASTED ? PARTY_CAUSE
                                                          : PARTY_WAITING;
    show_ranks(parties, &cause->ranks, role);
    processes_t unmentioned = {0};
    FOR_EACH (process, cause->ended)
        if (parties->of_node[(*process)->node] < 0)
            VECTOR_ADD(unmentioned, *process);
    show_ranks(parties, &unmentioned, role);
    free(unmentioned.items);
    int32_t *missing = &parties->of_node[needs_missing_node(parties->job)];
    if (cause->kind == CAUSE_MISSING && *missing < 0)
        *missing = add_party(parties, PARTY_BUSY, "ranks that are not in this report");
}

void show_waiting(struct parties *parties, const struct cause *cause)
{
    show_ranks(parties, &cause->waiting,
               cause->grade >= GRADE_LASTED ? PARTY_VICTIM : PARTY_WAITING);
}

/* ---- Links ---- */

void parties_init(struct parties *parties, const struct job *job, const struct solver *solver,
                  struct job_report *result)
{
    *parties = (struct parties){.job = job,
                                .solver = solver,
                                .result = result,
                                .of_node = allocate(solver->nodes.count, sizeof(int32_t))};
    for (size_t i = 0; i < solver->nodes.count; i++)
        parties->of_node[i] = REPORT_NONE;
}

/* The calls of one party follow each other, so that it visits each node once. */
void parties_finish(struct parties *parties)
{
    const struct solver *solver = parties->solver;
    int32_t *visits = allocate(solver->nodes.count, sizeof *visits);
    VECTOR(node_t) queue = {0};
    FOR_EACH (start, parties->calls) {
        const struct transfer *request = call_request(start->call);
        bool may_await_itself = request && request->peer >= 0;
        for (VECTOR_ADD(queue, start->call->node); queue.count;) {
            node_t node = queue.items[--queue.count];
            if (node <= needs_missing_node(parties->job)) {
                if (may_await_itself || parties->of_node[node] != start->party)
                    add_link(parties, start->party, parties->of_node[node]);
                continue;
            }
            FOR_ADJACENT (next, solver->awaited, node)
                if (visits[*next] != start->party + 1 && solver_holds(solver, node, *next)) {
                    visits[*next] = start->party + 1;
                    VECTOR_ADD(queue, *next);
                }
        }
    }
    free(queue.items);
    free(visits);
    free(parties->of_node);
    free(parties->calls.items);
}
