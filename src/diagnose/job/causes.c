/* SPDX-License-Identifier: MIT */
#include "causes.h"

#include "util/hash.h"

struct finder {
    const struct job *job;
    const struct solver *solver;
    enum grade floor; /* the lowest that a cause may have */
    causes_t causes;
    struct map by_signature;
    int32_t *of_component; /* the cause in which its waits end, or REPORT_NONE */
    bool *is_listed;       /* by process: among some cause's ranks, or those that have ended */
};

/* The process at `node` if it could be a cause: one in trouble, or a rank not in MPI_Finalize. */
static struct process *candidate_at(const struct finder *finder, node_t node)
{
    if (node >= finder->job->processes.count)
        return NULL;
    struct process *process = finder->job->processes.items[node];
    return process->trouble || (process->mpi && !process->mpi->is_finalizing) ? process : NULL;
}

static int32_t find_or_add_cause(struct finder *finder, uint64_t signature, struct cause cause)
{
    VECTOR_RESERVE(finder->causes, 1); /* which also tells the analyzer that there are items */
    if (!map_get(&finder->by_signature, signature))
        map_put_index(&finder->by_signature, signature, VECTOR_ADD(finder->causes, cause));
    return map_get_index(&finder->by_signature, signature);
}

/* ---- What kind of cause some ranks are ---- */

static bool awaits_missing_rank(const struct process *process)
{
    FOR_EACH (call, process->mpi->calls) {
        const struct transfer *request = call_request(call);
        const struct world *world = process->mpi->world;
        if (request && request->peer >= 0 && !world_find(world, request->peer))
            return true;
        bool needs_group = call->collective || (request && request->peer == REPORT_ANY);
        if (needs_group && call_comm(call)->peers.count
            && (int64_t)world->ranks.count < world->size)
            return true;
    }
    return false;
}

static bool awaits_itself(const struct process *process)
{
    const struct rank *rank = process->mpi;
    FOR_EACH (call, rank->calls) {
        const struct transfer *request = call_request(call);
        if (request
            && (request->peer == process->rank
                || (request->peer == REPORT_ANY && mpi_group_size(&request->comm->peers) == 1
                    && !request->comm->is_inter)))
            return true;
    }
    return false;
}

static enum cause_kind classify(const processes_t *ranks, enum grade grade)
{
    const struct process *first = ranks->items[0];
    if (grade == GRADE_BUSY)
        return CAUSE_BUSY;
    if (grade == GRADE_UNKNOWN) {
        FOR_EACH (process, *ranks)
            if (awaits_missing_rank(*process))
                return CAUSE_MISSING;
        return CAUSE_UNKNOWN;
    }
    bool in_collectives = true;
    uint64_t identity = 0;
    FOR_EACH (process, *ranks)
        FOR_EACH (call, (*process)->mpi->calls) {
            if (call->near_miss)
                return CAUSE_NEAR_MISS;
            in_collectives &=
                call_is_collective(call) && (!identity || call_comm(call)->identity == identity);
            identity = call_comm(call)->identity;
        }
    if (in_collectives)
        return CAUSE_MISMATCH;
    return ranks->count > 1 || awaits_itself(first) ? CAUSE_CYCLE : CAUSE_ENDED;
}

/* Causes are alike if their ranks are at the same places.  One mismatch may come in parts. */
static uint64_t signature_of(const processes_t *ranks, enum cause_kind kind, enum grade grade)
{
    const struct rank *first = ranks->items[0]->mpi;
    uint64_t signature = hash_number(hash_number((uintptr_t)first->world, kind), grade);
    if (kind == CAUSE_BUSY)
        return hash_number(signature, first->is_exiting);
    if (kind == CAUSE_MISSING || kind == CAUSE_UNKNOWN)
        return signature;
    if (kind == CAUSE_MISMATCH)
        return hash_number(signature, call_comm(first->calls.items)->identity);
    struct map places = {0};
    FOR_EACH (process, *ranks)
        FOR_EACH (call, (*process)->mpi->calls) {
            uint64_t place = hash_number((uintptr_t)call->name, (uintptr_t)call->place);
            if (map_add(&places, place))
                signature += place;
        }
    map_clear(&places, NULL);
    return signature;
}

static void list_process(struct finder *finder, processes_t *list, struct process *process)
{
    VECTOR_ADD(*list, process);
    finder->is_listed[process->node] = true;
}

static int32_t add_cause(struct finder *finder, const processes_t *ranks, enum grade grade)
{
    enum cause_kind kind = classify(ranks, grade);
    int32_t index = find_or_add_cause(finder, signature_of(ranks, kind, grade),
                                      (struct cause){.kind = kind, .grade = grade});
    struct cause *cause = &finder->causes.items[index];
    cause->count++;
    FOR_EACH (process, *ranks)
        list_process(finder, &cause->ranks, *process);
    return index;
}

/* ---- Following the waits ---- */

/* One that may be served by a rank at work does not wait for another that is stuck. */
static int32_t cause_beyond(const struct finder *finder, node_t node)
{
    const struct solver *solver = finder->solver;
    FOR_ADJACENT (next, solver->awaited, node) {
        int32_t cause = finder->of_component[solver->nodes.items[*next].component];
        if (cause >= 0 && solver_holds(solver, node, *next)
            && solver_stuck(solver, node) >= MIN(GRADE_SEEN, solver_stuck(solver, *next)))
            return cause;
    }
    return REPORT_NONE;
}

static void visit_component(struct finder *finder, const node_t *nodes, size_t count,
                            processes_t *ranks)
{
    int32_t cause = REPORT_NONE;
    ranks->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct process *process = candidate_at(finder, nodes[i]);
        if (process && process->trouble)
            cause = map_get_index(&finder->by_signature, (uintptr_t)process->trouble);
        else if (process)
            VECTOR_ADD(*ranks, process);
    }
    for (size_t i = 0; i < count && cause < 0; i++)
        cause = cause_beyond(finder, nodes[i]);
    enum grade grade = solver_stuck(finder->solver, nodes[0]);
    if (cause < 0 && ranks->count && grade >= finder->floor)
        cause = add_cause(finder, ranks, grade);
    finder->of_component[finder->solver->nodes.items[nodes[0]].component] = cause;
}

static void follow_waits(struct finder *finder)
{
    const struct solver *solver = finder->solver;
    const node_t *ordered = solver->ordered.items;
    processes_t ranks = {0};
    for (size_t first = 0, end = 0; first < solver->ordered.count; first = end) {
        uint32_t component = solver->nodes.items[ordered[first]].component;
        while (end < solver->ordered.count
               && solver->nodes.items[ordered[end]].component == component)
            end++;
        visit_component(finder, ordered + first, end - first, &ranks);
    }
    free(ranks.items);
}

/* Equal for ranks in the same collective; 0 for another call. */
static uint64_t hash_collective(const struct call *call)
{
    const struct collective *collective = call->collective;
    return collective && collective->comm->identity
               ? hash_number((uintptr_t)collective->comm, (uintptr_t)collective->call)
               : 0;
}

/* Equal for ranks that wait at one place for the same message; 0 if that is not known. */
static uint64_t hash_request(const struct call *call)
{
    const struct transfer *request = call_request(call);
    if (!request || request->peer == REPORT_NONE)
        return 0;
    uint64_t hash = hash_number((uintptr_t)call->name, (uintptr_t)call->place);
    hash = hash_number(hash, (uintptr_t)request->comm);
    return hash_number(hash_number(hash, (uint64_t)request->peer), (uint64_t)request->tag);
}

/* Enters the cause's collectives and, if it has any, its other calls too: which of several like
   ranks a collective happens to wait for is up to the MPI library. */
static void index_calls(struct map *by_call, struct cause *cause)
{
    bool has_collective = false;
    FOR_EACH (process, cause->ranks)
        FOR_EACH (call, (*process)->mpi->calls)
            if (hash_collective(call)) {
                map_put(by_call, hash_collective(call), cause);
                has_collective = true;
            }
    if (!has_collective)
        return;
    FOR_EACH (process, cause->ranks)
        FOR_EACH (call, (*process)->mpi->calls)
            if (hash_request(call))
                map_put(by_call, hash_request(call), cause);
}

/* Which members of a collective happen to wait directly for the cause is up to the MPI library, so
   a rank in the same call as one of a cause's ranks joins that cause. */
static void add_waiters(struct finder *finder)
{
    if (!finder->causes.items)
        return;
    struct map by_call = {0};
    FOR_EACH (cause, finder->causes)
        if (!cause->trouble)
            index_calls(&by_call, cause);
    FOR_EACH (process, finder->job->processes) {
        node_t node = (*process)->node;
        int32_t index = finder->of_component[finder->solver->nodes.items[node].component];
        if (index < 0 || finder->is_listed[node] || !candidate_at(finder, node))
            continue;
        struct cause *shared = NULL;
        FOR_EACH (call, (*process)->mpi->calls)
            if (!shared)
                shared = map_get(&by_call,
                                 call->collective ? hash_collective(call) : hash_request(call));
        list_process(finder, shared ? &shared->ranks : &finder->causes.items[index].waiting,
                     *process);
    }
    map_clear(&by_call, NULL);
}

/* The ranks in MPI_Finalize at which the waits of a cause's ranks end. */
static void add_ended(struct finder *finder, struct cause *cause, uint32_t *visits)
{
    const struct solver *solver = finder->solver;
    uint32_t visit = (uint32_t)(cause - finder->causes.items) + 1;
    VECTOR(node_t) queue = {0};
    FOR_EACH (process, cause->ranks)
        VECTOR_ADD(queue, (*process)->node);
    for (size_t i = 0; i < queue.count; i++) {
        node_t node = queue.items[i];
        FOR_ADJACENT (next, solver->awaited, node) {
            if (visits[*next] == visit || !solver_holds(solver, node, *next))
                continue;
            visits[*next] = visit;
            if (*next >= finder->job->processes.count)
                VECTOR_ADD(queue, *next);
            else if (!candidate_at(finder, *next))
                list_process(finder, &cause->ended, finder->job->processes.items[*next]);
        }
    }
    free(queue.items);
}

/* No member can have left a collective that lacks another, if each needs all.  So one that is in
   MPI_Finalize has skipped it too, whichever of them the library happens to wait for. */
static bool has_skipped(const struct process *process, const struct cause *cause)
{
    if (cause->kind != CAUSE_MISMATCH || !cause->ended.count)
        return false;
    const struct collective *collective = cause->ranks.items[0]->mpi->calls.items->collective;
    return collective && collective->call && collective->call->traits & (NEEDS_ALL | COMBINES_ALL)
           && !collective->comm->is_inter
           && mpi_group_local_rank(&collective->comm->peers, process->rank) >= 0;
}

/* MPI_Finalize waits for every rank. */
static void add_finalizing(struct finder *finder)
{
    uint32_t *visits = allocate(finder->solver->nodes.count, sizeof *visits);
    struct map firsts = {0};
    FOR_EACH (cause, finder->causes) {
        if (!cause->trouble && cause - finder->causes.items < MAX_CAUSES)
            add_ended(finder, cause, visits);
        const struct rank *rank = cause->ranks.items[0]->mpi;
        if (rank && cause->grade != GRADE_UNKNOWN && !map_get(&firsts, (uintptr_t)rank->world))
            map_put(&firsts, (uintptr_t)rank->world, cause);
    }
    FOR_EACH (process, finder->job->processes) {
        const struct rank *rank = (*process)->mpi;
        struct cause *cause = rank ? map_get(&firsts, (uintptr_t)rank->world) : NULL;
        if (cause && rank->is_finalizing && rank->calls.count
            && !finder->is_listed[(*process)->node])
            list_process(finder, has_skipped(*process, cause) ? &cause->ended : &cause->waiting,
                         *process);
    }
    map_clear(&firsts, NULL);
    free(visits);
}

/* Of the ranks at work, only those are a cause that somebody waits for. */
static void keep_awaited(const struct finder *finder, struct cause *cause)
{
    const struct solver *solver = finder->solver;
    size_t kept = 0;
    FOR_EACH (process, cause->ranks) {
        bool is_awaited = false;
        FOR_ADJACENT (waiter, solver->waiters, (*process)->node)
            is_awaited |= solver_holds(solver, *waiter, (*process)->node);
        if (is_awaited)
            cause->ranks.items[kept++] = *process;
    }
    if (kept)
        cause->ranks.count = kept;
}

static bool is_in_unfollowed_call(const struct process *process)
{
    FOR_EACH (call, process->mpi->calls)
        if (call->class == CALL_OTHER)
            return true;
    return false;
}

/* Calls on a window or a file are not followed, and the library's own messages may put them in one
   cycle with the ranks that wait for them.  Those in such a call are the unknown cause, and the
   rest only wait. */
static void blame_unfollowed_calls(struct cause *cause)
{
    processes_t unfollowed = {0};
    processes_t others = {0};
    const processes_t *lists[] = {&cause->ranks, &cause->waiting};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH (process, *lists[i]) {
            processes_t *list = is_in_unfollowed_call(*process) ? &unfollowed : &others;
            VECTOR_ADD(*list, *process);
        }
    if (!unfollowed.count) {
        free(others.items);
        return;
    }
    free(cause->ranks.items);
    free(cause->waiting.items);
    cause->ranks = unfollowed;
    cause->waiting = others;
}

/* ---- Order ---- */

static int compare_processes(const void *left, const void *right)
{
    const struct process *a = *(struct process *const *)left;
    const struct process *b = *(struct process *const *)right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->pid, b->pid);
}

static void sort_processes(processes_t *processes)
{
    if (processes->count)
        qsort(processes->items, processes->count, sizeof(struct process *), compare_processes);
}

static int severity(const struct cause *cause)
{
    bool has_crashed = cause->trouble && cause->trouble->verdict == VERDICT_CRASH;
    /* What is known to be at work says more than what is not known. */
    return has_crashed                 ? GRADE_PROVEN + 1
           : cause->kind == CAUSE_BUSY ? GRADE_SEEN
                                       : (int)cause->grade;
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause *a = left;
    const struct cause *b = right;
    if (severity(a) != severity(b))
        return COMPARE(severity(b), severity(a));
    if (a->waiting.count != b->waiting.count)
        return COMPARE(b->waiting.count, a->waiting.count);
    return compare_processes(a->ranks.items, b->ranks.items);
}

static void sort_causes(causes_t *causes)
{
    FOR_EACH (cause, *causes) {
        sort_processes(&cause->ranks);
        sort_processes(&cause->ended);
        sort_processes(&cause->waiting);
    }
    if (causes->count)
        qsort(causes->items, causes->count, sizeof *causes->items, compare_causes);
}

static enum grade choose_floor(const struct finder *finder)
{
    enum grade highest = finder->job->troubles.count ? GRADE_LASTED : GRADE_NONE;
    FOR_EACH (process, finder->job->processes)
        if (candidate_at(finder, (*process)->node))
            highest = MAX(highest, solver_stuck(finder->solver, (*process)->node));
    return highest >= GRADE_SEEN ? MIN(highest, GRADE_LASTED) : GRADE_BUSY;
}

causes_t causes_find(const struct job *job, const struct solver *solver)
{
    struct finder finder = {.job = job,
                            .solver = solver,
                            .of_component = allocate(solver->nodes.count + 1, sizeof(int32_t)),
                            .is_listed = allocate(job->processes.count, sizeof(bool))};
    for (size_t i = 0; i <= solver->nodes.count; i++)
        finder.of_component[i] = REPORT_NONE;
    finder.floor = choose_floor(&finder);
    FOR_EACH (trouble, job->troubles) {
        enum grade grade = (*trouble)->verdict == VERDICT_STALLED ? GRADE_LASTED : GRADE_PROVEN;
        int32_t index = find_or_add_cause(
            &finder, (uintptr_t)*trouble,
            (struct cause){.kind = CAUSE_TROUBLE, .grade = grade, .trouble = *trouble});
        FOR_EACH (process, (*trouble)->processes)
            list_process(&finder, &finder.causes.items[index].ranks, *process);
    }
    follow_waits(&finder);
    add_waiters(&finder);
    FOR_EACH (cause, finder.causes)
        if (cause->kind == CAUSE_BUSY)
            keep_awaited(&finder, cause);
        else if (cause->kind == CAUSE_UNKNOWN)
            blame_unfollowed_calls(cause);
    sort_causes(&finder.causes);
    add_finalizing(&finder);
    sort_causes(&finder.causes);
    map_clear(&finder.by_signature, NULL);
    free(finder.of_component);
    free(finder.is_listed);
    return finder.causes;
}

void causes_free(causes_t *causes)
{
    FOR_EACH (cause, *causes) {
        free(cause->ranks.items);
        free(cause->ended.items);
        free(cause->waiting.items);
    }
    free(causes->items);
}
