/* SPDX-License-Identifier: MIT */
#include "need.h"

#include "util/text.h"

static bool other_process_can_end(const struct need_finder *finder,
                                  const struct report_thread *thread)
{
    const struct report_wait *wait = thread->wait;
    if (wait_kind_has(wait->kind, IN_OPENMP) || wait->sharing == SHARING_PRIVATE)
        return false;
    return wait->sharing == SHARING_SHARED || !finder->assumptions.memory_is_private;
}

bool need_is_blocked(const struct need_finder *finder, const struct report_thread *thread)
{
    if (thread_waits(thread, WAIT_MPI))
        return finder->assumptions.mpi_never_returns;
    bool went_on =
        thread->woke
        && !(finder->assumptions.only_interrupted && thread_wait_has(thread, HANDLER_MAY_END));
    /* A crash handler may park its thread on a futex, which is no part of a deadlock. */
    if (!thread->blocked || thread->unread || went_on
        || (thread->in_handler && thread_crashed(finder->report, thread)))
        return false;
    if (!thread->wait)
        return true;
    /* Other processes have no say in what a thread of this one holds.  One that seems to hold it
       itself may have a namesake in another PID namespace. */
    const struct report_thread *holder = thread_holder(finder->report, thread);
    return !thread->wait->timed && thread->wait->kind != WAIT_UNKNOWN
           && ((holder && holder != thread) || !other_process_can_end(finder, thread));
}

/* ---- Indexes ---- */

static const struct report_thread *next_holder(const struct need_finder *finder,
                                               const struct report_thread *thread)
{
    const struct report_thread *holder = thread_holder(finder->report, thread);
    return holder != thread && need_is_blocked(finder, thread) ? holder : NULL;
}

/* Follows holders from each thread in turn.  A walk that meets its own trail has found a ring. */
static void mark_rings(struct need_finder *finder)
{
    const struct report_thread *threads = finder->report->threads.items;
    size_t count = finder->report->threads.count;
    size_t *walk_of = allocate(count, sizeof *walk_of);
    for (size_t walk = 1; walk <= count; walk++) {
        const struct report_thread *at = &threads[walk - 1];
        for (; at && !walk_of[at - threads]; at = next_holder(finder, at))
            walk_of[at - threads] = walk;
        for (; at && walk_of[at - threads] == walk && !finder->in_ring[at - threads];
             at = next_holder(finder, at))
            finder->in_ring[at - threads] = true;
    }
    free(walk_of);
}

static uint64_t runners_key(report_index_t region, enum wait_kind kind, uint64_t awaited)
{
    return hash_number(hash_number(hash_number(0, (uint64_t)region), kind), awaited);
}

static void add_runner(struct need_finder *finder, uint64_t key, const struct report_thread *runner)
{
    threads_t *runners = map_get(&finder->runners, key);
    if (!runners) {
        runners = allocate(1, sizeof *runners);
        map_put(&finder->runners, key, runners);
    }
    if (!runners->count || runners->items[runners->count - 1] != runner)
        VECTOR_ADD(*runners, runner);
}

static void index_runners(struct need_finder *finder)
{
    FOR_EACH (task, finder->report->tasks) {
        bool started = task->state == TASK_RUNNING || task->state == TASK_SUSPENDED;
        const struct report_thread *runner = report_find_thread(finder->report, task->thread);
        if (!started || !runner || !task->is_explicit || task->undeferred)
            continue;
        if (task->parent >= 0)
            add_runner(finder, runners_key(task->region, WAIT_TASKWAIT, (uint64_t)task->parent),
                       runner);
        if (task->taskgroup)
            add_runner(finder, runners_key(task->region, WAIT_TASKGROUP, task->taskgroup), runner);
    }
}

void need_finder_init(struct need_finder *finder, const struct report *report,
                      struct assumptions assumptions)
{
    *finder = (struct need_finder){.report = report,
                                   .assumptions = assumptions,
                                   .in_ring = allocate(report->threads.count, sizeof(bool))};
    mark_rings(finder);
    index_runners(finder);
}

static void free_runners(void *runners)
{
    free(((threads_t *)runners)->items);
    free(runners);
}

void need_finder_free(struct need_finder *finder)
{
    free(finder->in_ring);
    map_clear(&finder->runners, free_runners);
}

/* ---- Each kind of wait ---- */

static void await(struct need *need, const struct report_thread *thread)
{
    VECTOR_ADD(need->threads, thread);
    need->kind = NEED_ALL;
}

/* libgomp counts all the barriers inside a region together, and the one at its end apart. */
static bool share_barrier(const struct report_thread *a, const struct report_thread *b)
{
    return thread_waits(b, WAIT_BARRIER) && a->region == b->region
           && (a->wait->barrier == b->wait->barrier || a->wait->barrier == BARRIER_UNKNOWN
               || b->wait->barrier == BARRIER_UNKNOWN);
}

static void need_barrier(const struct report *report, const struct report_thread *thread,
                         struct need *need)
{
    const struct report_region *region = need->region;
    FOR_EACH (lwp, region->members) {
        const struct report_thread *other = report_find_thread(report, *lwp);
        if (region->settled && other && !share_barrier(thread, other))
            await(need, other);
    }
    bool may_be_cancelled =
        region->cancelled || report_icv_number(report, region->runtime, NULL, "cancel-var") != 0;
    /* Without frames, only the counts may show that the members are at different barriers. */
    bool counts_differ = region->settled && region->arrived_inner > 0 && region->arrived_end > 0;
    if (!region->awaits_tasks
        && (region->lost_in_fork.count || (region->settled && region->exited.count)))
        need->kind = NEED_ABSENT;
    else if (need->threads.count ? may_be_cancelled : counts_differ)
        need->kind = NEED_ANY_MEMBER; /* cancelling releases a barrier that not all have reached */
}

/* A taskwait needs the threads that run its children, and a taskgroup those that run its tasks. */
static void need_tasks(const struct need_finder *finder, const struct report_thread *thread,
                       struct need *need)
{
    if (thread->task < 0)
        return;
    enum wait_kind kind = thread->wait->kind;
    uint64_t awaited = kind == WAIT_TASKGROUP ? finder->report->tasks.items[thread->task].taskgroup
                                              : (uint64_t)thread->task;
    const threads_t *runners =
        map_get(&finder->runners, runners_key(thread->region, kind, awaited));
    for (size_t i = 0; runners && i < runners->count; i++)
        if (runners->items[i] != thread)
            await(need, runners->items[i]);
}

/* A lock that serves as a semaphore seems to make a thread wait for itself, or for a thread at a
   barrier, but never in a ring of locks. */
static bool non_owner_may_release(const struct need_finder *finder,
                                  const struct report_thread *thread,
                                  const struct report_thread *holder)
{
    const struct report_wait *wait = thread->wait;
    if (!wait_kind_has(wait->kind, IS_VARIABLE) || wait->checks_owner)
        return false;
    if (finder->assumptions.ownership != OWNERSHIP_USUAL)
        return finder->assumptions.ownership == OWNERSHIP_BROKEN;
    if (wait->kind == WAIT_LOCK)
        return !finder->in_ring[thread - finder->report->threads.items];
    return wait->kind == WAIT_MUTEX && holder == thread;
}

/* A library's helper releases none of the program's locks.  It may well hold one of the C
   library's, or signal a condition variable within its own library. */
static enum need_kind who_may_release(const struct report_thread *thread)
{
    bool is_openmp_lock = thread_wait_has(thread, IN_OPENMP) && thread_wait_has(thread, FOR_LOCK);
    return is_openmp_lock || thread_waits(thread, WAIT_MUTEX) ? NEED_PROGRAM : NEED_ANYONE;
}

static void need_holder(const struct need_finder *finder, const struct report_thread *thread,
                        struct need *need)
{
    const struct report_thread *holder = thread_holder(finder->report, thread);
    if (!holder)
        return;
    await(need, holder);
    if (non_owner_may_release(finder, thread, holder))
        need->kind = other_process_can_end(finder, thread) ? NEED_NOBODY : who_may_release(thread);
}

/* An idle worker is called by its pool's owner, unless it is the thread that forked. */
static void need_owner(const struct report *report, const struct report_pool *pool,
                       struct need *need)
{
    const struct report_thread *owner = report_find_thread(report, pool->owner);
    if (owner)
        await(need, owner);
    else if (pool->lost_in_fork > 0)
        need->kind = NEED_ABSENT;
}

/* The owner needs every worker to come to the dock, and those at a barrier cannot. */
static void need_workers(const struct report *report, const struct report_pool *pool,
                         struct need *need)
{
    if (pool && (pool->lost_in_fork > 0 || pool->exited > 0)) {
        need->kind = NEED_ABSENT;
    } else if (need->region && need->region->settled) {
        FOR_EACH (lwp, need->region->members) {
            const struct report_thread *other = report_find_thread(report, *lwp);
            if (other && thread_waits(other, WAIT_BARRIER))
                await(need, other);
        }
    }
}

/* Which of that runtime's threads it awaits is not known.  But if each of the others waits for what
   it holds, as for the GIL, then it does not matter which. */
static void need_other_runtime(const struct report *report, const struct report_thread *thread,
                               struct need *need)
{
    FOR_EACH (other, report->threads) {
        if (other == thread || other->runtime != thread->runtime || thread_is_docked(other))
            continue;
        if (thread_holder(report, other) != thread) {
            need->threads.count = 0;
            return;
        }
        VECTOR_ADD(need->threads, other);
    }
}

/* Python's handlers run only in its main thread, and not while that waits in an OpenMP runtime. */
static bool handler_may_end(const struct need_finder *finder, const struct report_thread *thread)
{
    if (!thread_waits(thread, WAIT_PYTHON_LOCK))
        return thread_wait_has(thread, HANDLER_MAY_END);
    const struct report *report = finder->report;
    const struct report_thread *main_thread = report_main_thread(report);
    return !main_thread || !same_text(main_thread->python_name, "MainThread")
           || !thread_wait_has(main_thread, IN_OPENMP);
}

struct need need_of(const struct need_finder *finder, const struct report_thread *thread)
{
    const struct report *report = finder->report;
    const struct report_pool *pool = thread->pool < 0 ? NULL : &report->pools.items[thread->pool];
    struct need need = {.kind = NEED_ANYONE, .region = thread_region(report, thread)};
    if (thread_is_docked(thread)) {
        if (pool)
            need_owner(report, pool, &need);
        return need;
    }
    switch (thread->wait->kind) {
    case WAIT_BARRIER:
        if (need.region)
            need_barrier(report, thread, &need);
        break;
    case WAIT_OTHER_RUNTIME:
        need_other_runtime(report, thread, &need);
        break;
    case WAIT_MPI:
        need.kind = NEED_ABSENT;
        break;
    case WAIT_TEAM_CHANGE:
        need_workers(report, pool, &need);
        break;
    case WAIT_TASKWAIT:
    case WAIT_TASKGROUP:
        need_tasks(finder, thread, &need);
        break;
    case WAIT_ORDERED:
    case WAIT_DOACROSS:
        if (need.region && need.region->settled) {
            need.kind = NEED_ANY_MEMBER;
            need_holder(finder, thread, &need);
        }
        break;
    default:
        need.kind = who_may_release(thread);
        if (finder->assumptions.handlers_run && handler_may_end(finder, thread)
            && !thread->wait->checks_owner)
            need.kind = NEED_NOBODY;
        need_holder(finder, thread, &need);
    }
    return need;
}
