/* SPDX-License-Identifier: MIT */
#include "graph.h"

#include <stdlib.h>

bool wait_is_for_lock(const thread_t *thread)
{
    ompd_word_t kind = thread->wait.kind;
    return (kind >= gompd_wait_critical && kind <= gompd_wait_nest_lock)
           || thread->foreign == foreign_mutex;
}

bool wait_is_at_region_end(const thread_t *thread)
{
    return thread->wait.kind == gompd_wait_barrier
           && thread->wait.barrier == gompd_barrier_region_end;
}

bool wait_is_at_inner_barrier(const thread_t *thread)
{
    return thread->wait.kind == gompd_wait_barrier && thread->wait.barrier >= gompd_barrier_inner;
}

size_t region_count_members(const region_t *region, gompd_presence_t presence)
{
    size_t count = 0;
    FOR_EACH (member, region->members)
        count += member->presence == presence;
    return count;
}

need_t *graph_need(const graph_t *graph, const thread_t *thread)
{
    return thread->fate == fate_free ? NULL : &graph->needs.items[thread->need];
}

static bool is_blocked(const thread_t *thread)
{
    /* Another process can end a wait on a shared futex, but not a join. */
    bool outsider_can_wake = thread->wait.kind == gompd_wait_foreign && thread->wait.is_shared != 0
                             && thread->foreign != foreign_join;
    return thread->wait.blocked == 1 && thread->wait.timed != 1 && !outsider_can_wake
           && !thread->not_stopped && !thread->doubted;
}

static bool is_settled(const region_t *region)
{
    return region && region->members_complete && region->info.in_transition == 0
           && !region_count_members(region, gompd_member_pending);
}

/* ---- What each wait needs ---- */

static bool may_be_cancelled(const snapshot_t *snapshot, const region_t *region)
{
    const struct report_icv *enabled = icvs_find(snapshot, region->runtime, NULL, "cancel-var");
    return region->info.cancelled == 1 || !enabled || !enabled->is_number || enabled->number;
}

/* libgomp counts all the barriers inside a region together, and the one at its end apart. */
static bool share_barrier(const thread_t *a, const thread_t *b)
{
    return b->wait.kind == gompd_wait_barrier && a->region == b->region
           && !(wait_is_at_region_end(a) && wait_is_at_inner_barrier(b))
           && !(wait_is_at_region_end(b) && wait_is_at_inner_barrier(a));
}

static void describe_barrier(snapshot_t *snapshot, const thread_t *thread, need_t *need)
{
    const region_t *region = need->region;
    if (region->info.awaits_tasks != 1 && region_count_members(region, gompd_member_lost_in_fork))
        need->kind = need_absent;
    if (!is_settled(region))
        return;
    if (region->info.awaits_tasks != 1 && region_count_members(region, gompd_member_exited))
        need->kind = need_absent;

    FOR_EACH (member, region->members) {
        thread_t *other = snapshot_thread(snapshot, member->lwp);
        if (other && !share_barrier(thread, other))
            threads_add(snapshot, &need->threads, other);
    }
    if (need->kind == need_absent)
        return;
    /* Cancelling releases a barrier that not everybody has reached.  Without frames, only the
       counts may show that the members are at different ones. */
    if (need->threads.count)
        need->kind = may_be_cancelled(snapshot, region) ? need_any_member : need_all;
    else if (region->info.arrived_inner > 0 && region->info.arrived_end > 0)
        need->kind = need_any_member;
}

static gompd_id_t awaited_taskgroup(const snapshot_t *snapshot, const thread_t *thread)
{
    FOR_EACH (index, snapshot->started_tasks) {
        const task_t *task = &snapshot->tasks.items[*index];
        if (task->id == thread->info.task && task->region == thread->region)
            return task->taskgroup;
    }
    return 0;
}

/* A taskwait needs the threads that run its children, and a taskgroup those that run its tasks. */
static void describe_task_wait(snapshot_t *snapshot, const thread_t *thread, need_t *need)
{
    bool is_group = thread->wait.kind == gompd_wait_taskgroup;
    gompd_id_t awaited = is_group ? awaited_taskgroup(snapshot, thread) : thread->info.task;
    FOR_EACH (index, snapshot->started_tasks) {
        const task_t *task = &snapshot->tasks.items[*index];
        if (!awaited || (is_group ? task->taskgroup : task->parent) != awaited
            || task->region != thread->region || task->kind != gompd_task_deferred)
            continue;
        const struct report_thread *runner = report_find_thread(snapshot->report, task->thread);
        if (runner && runner->lwp != thread->lwp)
            threads_add(snapshot, &need->threads,
                        &snapshot->threads.items[runner - snapshot->report->threads]);
    }
    if (need->threads.count)
        need->kind = need_all;
}

/* Whether following holders alone leads back to `thread` through some other thread. */
static bool in_lock_order_cycle(const snapshot_t *snapshot, const thread_t *thread)
{
    const thread_t *next = thread_holder(snapshot, thread);
    if (next == thread)
        return false;
    for (size_t steps = 0; next && next != thread && steps < snapshot->threads.count; steps++) {
        const thread_t *holder = is_blocked(next) ? thread_holder(snapshot, next) : NULL;
        next = holder == next ? NULL : holder;
    }
    return next == thread;
}

/* Any thread can unset a simple lock or a default mutex, and some programs use one as a semaphore.
   They seem to wait for themselves, or for a thread at a barrier, but never in a ring of locks. */
static void describe_holder(snapshot_t *snapshot, const thread_t *thread, need_t *need)
{
    thread_t *holder = thread_holder(snapshot, thread);
    if (!holder)
        return;
    threads_add(snapshot, &need->threads, holder);
    bool may_be_semaphore = thread->wait.kind == gompd_wait_lock
                            || (thread->foreign == foreign_mutex && holder == thread);
    if (!may_be_semaphore || in_lock_order_cycle(snapshot, thread))
        need->kind = need_all;
}

/* An idle worker is called by its pool's owner, unless it is the thread that forked. */
static void describe_dock(snapshot_t *snapshot, const thread_t *thread, need_t *need)
{
    const gompd_pool_info_t *pool = thread_pool(snapshot, thread);
    thread_t *owner = pool ? snapshot_thread(snapshot, pool->owner) : NULL;
    if (owner) {
        threads_add(snapshot, &need->threads, owner);
        need->kind = need_all;
    } else if (pool && pool->lost_in_fork > 0) {
        need->kind = need_absent;
    }
}

/* The owner needs every worker to come to the dock, and those at a barrier cannot. */
static void describe_team_change(snapshot_t *snapshot, const thread_t *thread, need_t *need)
{
    const gompd_pool_info_t *pool = thread_pool(snapshot, thread);
    if (pool && (pool->lost_in_fork > 0 || pool->exited > 0)) {
        need->kind = need_absent;
        return;
    }
    if (!is_settled(need->region))
        return;
    FOR_EACH (member, need->region->members) {
        thread_t *other = snapshot_thread(snapshot, member->lwp);
        if (other && other->wait.kind == gompd_wait_barrier) {
            threads_add(snapshot, &need->threads, other);
            need->kind = need_all;
        }
    }
}

static void describe(snapshot_t *snapshot, const thread_t *thread, need_t *need)
{
    need->region = thread_region(snapshot, thread);
    switch (thread->wait.kind) {
    case gompd_wait_barrier:
        if (need->region)
            describe_barrier(snapshot, thread, need);
        break;
    case gompd_wait_team_change:
        describe_team_change(snapshot, thread, need);
        break;
    case gompd_wait_dock:
        describe_dock(snapshot, thread, need);
        break;
    case gompd_wait_taskwait:
    case gompd_wait_taskgroup:
        describe_task_wait(snapshot, thread, need);
        break;
    case gompd_wait_ordered:
    case gompd_wait_doacross:
        if (!is_settled(need->region))
            break;
        need->kind = need_any_member;
        describe_holder(snapshot, thread, need);
        break;
    default:
        describe_holder(snapshot, thread, need);
    }
}

/* Equal, and not 0, for threads whose needs are the same.  The awaited word is an aligned int, so
   its low bits can say which of a team's barriers is meant. */
static uint64_t sharing_key(const thread_t *thread)
{
    if (thread->wait.kind == gompd_wait_dock)
        return thread->wait.address;
    if (thread->wait.kind != gompd_wait_barrier || thread->region < 0 || !thread->wait.address)
        return 0;
    return thread->wait.address + wait_is_at_region_end(thread)
           + (wait_is_at_inner_barrier(thread) ? 2 : 0);
}

static void add_needs(graph_t *graph)
{
    snapshot_t *snapshot = graph->snapshot;
    table_t shared = {0};
    FOR_EACH (thread, snapshot->threads) {
        thread->fate = fate_free;
        if (!is_blocked(thread))
            continue;
        thread->need = table_get(&shared, sharing_key(thread));
        if (thread->need < 0) {
            need_t *need = SNAPSHOT_ADD(snapshot, graph->needs);
            if (!need)
                continue;
            thread->need = (int32_t)graph->needs.count - 1;
            snapshot_put(snapshot, &shared, sharing_key(thread), (size_t)thread->need);
            describe(snapshot, thread, need);
        }
        bool is_parked = thread->wait.kind == gompd_wait_dock
                         && graph->needs.items[thread->need].kind != need_absent;
        thread->fate = is_parked ? fate_parked : fate_stuck;
    }
    table_free(&shared);
}

/* ---- Who can go on ---- */

static bool goes_on(const graph_t *graph, const thread_t *thread)
{
    return thread->fate == fate_free || graph_need(graph, thread)->met;
}

static bool can_be_met(const graph_t *graph, const need_t *need)
{
    switch (need->kind) {
    case need_anyone:
        return graph->anyone_runs;
    case need_any_member:
        FOR_EACH (member, need->region->members) {
            const thread_t *thread = snapshot_thread(graph->snapshot, member->lwp);
            if (thread ? goes_on(graph, thread) : member->presence == gompd_member_present)
                return true;
        }
        return false;
    case need_all:
        FOR_EACH (thread, need->threads)
            if (!goes_on(graph, *thread))
                return false;
        return true;
    default:
        return false;
    }
}

/* Threads that are not listed, and devices, can end a wait too. */
static bool unseen_may_run(const snapshot_t *snapshot)
{
    FOR_EACH (task, snapshot->tasks)
        if (task->state == gompd_task_offloaded)
            return true;
    return snapshot->process.flags & INSPECT_PROCESS_THREADS_MISSING;
}

void graph_solve(graph_t *graph, snapshot_t *snapshot)
{
    *graph = (graph_t){.snapshot = snapshot, .anyone_runs = unseen_may_run(snapshot)};
    add_needs(graph);
    FOR_EACH (thread, snapshot->threads) {
        graph->anyone_runs |= thread->fate == fate_free;
        thread->mark = 0;
    }
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH (need, graph->needs)
            if (!need->met && can_be_met(graph, need))
                changed = need->met = true;
    }
    FOR_EACH (thread, snapshot->threads)
        if (thread->fate == fate_stuck && goes_on(graph, thread))
            thread->fate = fate_waiting;
}

void graph_free(graph_t *graph)
{
    FOR_EACH (need, graph->needs)
        free(need->threads.items);
    free(graph->needs.items);
    *graph = (graph_t){0};
}

/* ---- Cycles, deadlocks and stalls ---- */

/* Breadth first, leaving a trail in `reached_from`; gives the thread that awaits `start`. */
static thread_t *search(graph_t *graph, thread_t *start, threads_t *queue)
{
    uint32_t mark = ++graph->last_mark;
    threads_add(graph->snapshot, queue, start);
    for (size_t i = 0; i < queue->count; i++) {
        thread_t *thread = queue->items[i];
        need_t *need = graph_need(graph, thread);
        if (!need || thread->fate == fate_parked || need->mark == mark)
            continue;
        need->mark = mark;
        FOR_EACH (awaited, need->threads) {
            if (*awaited == start)
                return thread;
            if ((*awaited)->mark != mark) {
                (*awaited)->mark = mark;
                (*awaited)->reached_from = thread;
                threads_add(graph->snapshot, queue, *awaited);
            }
        }
    }
    return NULL;
}

bool graph_find_cycle(graph_t *graph, thread_t *thread, threads_t *cycle)
{
    cycle->count = 0;
    thread_t *last = search(graph, thread, cycle);
    if (!last) {
        cycle->count = 0;
        return false;
    }
    /* The queue held every thread of the cycle, so it has room. */
    size_t length = 1;
    for (const thread_t *step = last; step != thread; step = step->reached_from)
        length++;
    cycle->count = length;
    for (thread_t *step = last; length; step = step->reached_from)
        cycle->items[--length] = step;
    return true;
}

/* A program whose threads all sleep outside OpenMP may just be waiting for a signal. */
void graph_find_deadlock(graph_t *graph, threads_t *stuck)
{
    snapshot_t *snapshot = graph->snapshot;
    bool is_deadlock = false;
    FOR_EACH (thread, snapshot->threads) {
        if (thread->fate != fate_stuck)
            continue;
        threads_add(snapshot, stuck, thread);
        is_deadlock |= thread->wait.kind != gompd_wait_foreign || thread_in_team(snapshot, thread)
                       || thread->foreign == foreign_mutex;
    }
    threads_t cycle = {0};
    FOR_EACH (thread, *stuck)
        is_deadlock = is_deadlock || graph_find_cycle(graph, *thread, &cycle);
    free(cycle.items);
    if (!is_deadlock)
        stuck->count = 0;
}

typedef struct group {
    bool moves;
    bool waits_in_openmp;
} group_t;

/* The outermost team that the region is part of, or the region itself in serial code. */
static report_index_t group_of(const snapshot_t *snapshot, report_index_t index)
{
    const region_t *regions = snapshot->regions.items;
    while (regions[index].info.level > 1 && regions[index].parent >= 0)
        index = regions[index].parent;
    return index;
}

static bool some_team_runs(const snapshot_t *snapshot)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->fate == fate_free && thread_in_team(snapshot, thread))
            return true;
    return false;
}

/* Waits that come and go in a healthy program: for a team to form, for malloc, and for a lock
   while another team is at work. */
static bool is_passing(const thread_t *thread, bool team_runs)
{
    return thread->fate != fate_waiting || thread->wait.kind == gompd_wait_team_change
           || thread->wait.kind == gompd_wait_internal || thread->foreign == foreign_libc
           || (team_runs && wait_is_for_lock(thread));
}

void graph_find_stall(const graph_t *graph, threads_t *stalled)
{
    snapshot_t *snapshot = graph->snapshot;
    group_t *groups =
        snapshot_checked(snapshot, calloc(snapshot->regions.count + 1, sizeof *groups));
    if (!groups)
        return;
    bool team_runs = some_team_runs(snapshot);
    FOR_EACH (region, snapshot->regions) {
        group_t *group =
            &groups[group_of(snapshot, (report_index_t)(region - snapshot->regions.items))];
        group->moves |= !is_settled(region);
        FOR_EACH (member, region->members) {
            const thread_t *thread = snapshot_thread(snapshot, member->lwp);
            group->moves |= !thread || is_passing(thread, team_runs);
            group->waits_in_openmp |= thread && thread_in_openmp_wait(thread);
        }
    }
    FOR_EACH (thread, snapshot->threads) {
        group_t group = {is_passing(thread, team_runs), thread_in_openmp_wait(thread)};
        if (thread->region >= 0)
            group = groups[group_of(snapshot, thread->region)];
        if (!group.moves && group.waits_in_openmp)
            threads_add(snapshot, stalled, thread);
    }
    free(groups);
}
