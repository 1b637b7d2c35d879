/* GCC gives the call that ends a loop or a `single` the line of whatever code lies before it.  But
   while one member is in such a construct, the others can wait only at its end.
   SPDX-License-Identifier: MIT */
#include "barriers.h"

#include "inspect/capture/enclosing.h"

static const struct report_frame *keep(struct tick *tick, struct report_frame directive)
{
    return directive.line ? catalog_frame(tick->catalog, &directive) : NULL;
}

void barriers_place(struct tick *tick)
{
    struct snapshot *snapshot = &tick->snapshot;
    struct map *known = &tick->lore->enclosing;
    const struct report_frame **ahead =
        report_alloc(snapshot->report, snapshot->regions.count + 1, sizeof(struct report_frame *));
    FOR_EACH (thread, tick->sample->threads) {
        /* A task may run after the construct that holds its lines. */
        if (thread->team < 0 || ahead[thread->team] || thread->activity != ACTIVITY_WORK
            || snapshot->regions.items[thread->team].info.tasks_unfinished > 0)
            continue;
        const struct seen_thread *seen = VECTOR_FLOOR(snapshot->threads, thread->lwp);
        ahead[thread->team] = keep(
            tick, enclosing_barrier(snapshot->session, reported_thread(snapshot, seen), known));
    }
    FOR_EACH (thread, tick->sample->threads) {
        const struct seen_thread *seen = VECTOR_FLOOR(snapshot->threads, thread->lwp);
        /* One that has been released and has yet to run is still at the barrier before. */
        if (thread->team < 0 || thread->activity != ACTIVITY_BARRIER
            || seen->wait.kind != gompd_wait_barrier || seen->wait.blocked != 1)
            continue;
        thread->barrier = ahead[thread->team];
        const struct report_frame *call = reported_thread(snapshot, seen)->wait->site;
        if (!thread->barrier && seen->wait.barrier == gompd_barrier_call)
            thread->barrier =
                keep(tick, enclosing_explicit_barrier(snapshot->session, call, known));
    }
}
