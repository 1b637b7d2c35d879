/* SPDX-License-Identifier: MIT */
#include "locks.h"

enum { MAX_CYCLES = 16 };

/* The blocked threads that are queued, holder behind holder, for a lock that one of `explained`
   holds.  They are added to that set of LWPs. */
static threads_t find_queued(const struct diagnosis *diagnosis, struct map *explained)
{
    const struct report *report = diagnosis->report;
    threads_t queued = {0};
    struct map seen = {0};
    FOR_EACH (first, report->threads) {
        size_t before = queued.count;
        const struct report_thread *at = first;
        for (; at && !map_get(explained, at->lwp) && graph_need(&diagnosis->hang.graph, at)
               && map_add(&seen, at->lwp);
             at = thread_holder(report, at))
            VECTOR_ADD(queued, at);
        if (!at || !map_get(explained, at->lwp))
            queued.count = before;
        for (size_t i = before; i < queued.count; i++)
            map_add(explained, queued.items[i]->lwp);
    }
    map_clear(&seen, NULL);
    return queued;
}

static enum reason what_could_end(const struct graph *graph, const threads_t *cycle)
{
    if (graph_outlook(graph, cycle->items[0]) == OUTLOOK_STUCK)
        return REASON_PLAIN;
    FOR_EACH (thread, *cycle)
        if (waits_at_barrier(*thread) && graph_need(graph, *thread)->kind == NEED_ANY_MEMBER)
            return REASON_CANCELLING;
    return REASON_NON_OWNER;
}

/* A cycle of barriers alone is a mismatch, so each search starts at a wait with a holder. */
void find_cycles(struct diagnosis *diagnosis)
{
    struct map explained = {0};
    size_t found = 0;
    FOR_EACH (thread, diagnosis->report->threads) {
        if (found == MAX_CYCLES || map_get(&explained, thread->lwp)
            || !thread_holder(diagnosis->report, thread))
            continue;
        threads_t cycle = graph_find_cycle(&diagnosis->hang.graph, thread);
        if (!cycle.count) {
            free(cycle.items);
            continue;
        }
        FOR_EACH (member, cycle)
            map_add(&explained, (*member)->lwp);
        threads_t waiters = find_queued(diagnosis, &explained);
        FINDING_ADD(diagnosis, .kind = FINDING_WAIT_CYCLE,
                    .reason = what_could_end(&diagnosis->hang.graph, &cycle), .threads = cycle,
                    .waiters = waiters);
        found++;
    }
    map_clear(&explained, NULL);
}

/* Python releases the GIL by itself, so what holds up its holder is the cause. */
void find_lost_locks(struct diagnosis *diagnosis)
{
    struct map explained = {0};
    FOR_EACH (finding, diagnosis->findings) {
        if (finding->kind != FINDING_WAIT_CYCLE)
            continue;
        FOR_EACH (thread, finding->threads)
            map_add(&explained, (*thread)->lwp);
        FOR_EACH (thread, finding->waiters)
            map_add(&explained, (*thread)->lwp);
    }
    threads_t threads = {0};
    FOR_EACH (thread, diagnosis->hang.stuck)
        if (thread_wait_has(*thread, FOR_LOCK) && !thread_waits(*thread, WAIT_GIL)
            && !map_get(&explained, (*thread)->lwp))
            VECTOR_ADD(threads, *thread);
    if (threads.count)
        FINDING_ADD(diagnosis, .kind = FINDING_LOCK_NEVER_RELEASED, .threads = threads);
    map_clear(&explained, NULL);
}
