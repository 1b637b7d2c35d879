/* SPDX-License-Identifier: MIT */
#include "finding.h"

threads_t only_thread(const struct report_thread *thread)
{
    threads_t threads = {0};
    VECTOR_ADD(threads, thread);
    return threads;
}

threads_t copy_threads(const threads_t *threads)
{
    threads_t copy = {0};
    FOR_EACH (thread, *threads)
        VECTOR_ADD(copy, *thread);
    return copy;
}

threads_t members_that(const struct diagnosis *diagnosis, const struct report_region *region,
                       enum outlook outlook, bool (*test)(const struct report_thread *thread))
{
    threads_t threads = {0};
    FOR_EACH (lwp, region->members) {
        const struct report_thread *thread = report_find_thread(diagnosis->report, *lwp);
        if (thread && graph_outlook(&diagnosis->hang.graph, thread) == outlook
            && thread_region(diagnosis->report, thread) == region && test(thread))
            VECTOR_ADD(threads, thread);
    }
    return threads;
}

bool waits_at_barrier(const struct report_thread *thread)
{
    return thread_waits(thread, WAIT_BARRIER);
}
