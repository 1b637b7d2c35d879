/* SPDX-License-Identifier: MIT */
#include "contention.h"

#include "thresholds.h"

/* Threads that wait for one slow holder are not contending. */
enum { MIN_HANDOVERS = 3 };

static bool is_contended(const struct report_contention *lock)
{
    if (lock->checks < CONTENTION_CHECKS || lock->handovers < MIN_HANDOVERS
        || 2 * (int64_t)lock->checks_waiting < lock->checks)
        return false;
    double team = (double)lock->members / lock->checks_waiting;
    return (double)lock->waiters / lock->checks >= CONTENDED_SHARE * team;
}

bool find_contention(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    size_t count = 0;
    FOR_EACH (lock, report->contention) {
        if (count == MAX_PER_KIND || !is_contended(lock))
            continue;
        struct map visitors = {0};
        FOR_EACH (lwp, lock->threads)
            map_add(&visitors, *lwp);
        threads_t threads = {0};
        FOR_EACH (thread, report->threads)
            if (map_get(&visitors, thread->lwp))
                VECTOR_ADD(threads, thread);
        map_clear(&visitors, NULL);
        FINDING_ADD(diagnosis, .kind = FINDING_CONTENTION, .threads = threads,
                    .number = lock - report->contention.items);
        count++;
    }
    return count > 0;
}
