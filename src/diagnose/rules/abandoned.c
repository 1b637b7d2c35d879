/* SPDX-License-Identifier: MIT */
#include "abandoned.h"

enum { MAX_FINDINGS = 8 };

/* The outermost that the thread is known to have left, or NULL. */
static const struct report_region *abandoned_by(const struct report *report,
                                                const struct report_thread *thread)
{
    const struct report_region *found = NULL;
    const struct report_region *region = thread_region(report, thread);
    for (int32_t depth = 1; region && region->level > 0; depth++) {
        /* A worker that has left as many as it is in has left the one that it works in. */
        if (region->primary != thread->lwp)
            return thread->abandoned_regions >= depth ? region : found;
        if (region->abandoned)
            found = region;
        region = region->parent >= 0 ? &report->regions.items[region->parent] : NULL;
    }
    return found;
}

/* pthread_exit unwinds the stack too, and has a finding of its own. */
static bool is_ending(const struct diagnosis *diagnosis, const struct report_thread *thread)
{
    FOR_EACH (finding, diagnosis->findings)
        if (finding->reason == REASON_OWNER_ENDS && finding->threads.items[0] == thread)
            return true;
    return false;
}

void find_abandoned_regions(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    size_t count = 0;
    FOR_EACH (thread, report->threads) {
        if (thread->abandoned_regions <= 0 || !thread_in_team(report, thread)
            || is_ending(diagnosis, thread) || count++ >= MAX_FINDINGS)
            continue;
        struct finding finding = {.kind = FINDING_REGION_ABANDONED,
                                  .threads = only_thread(thread),
                                  .region = abandoned_by(report, thread)};
        for (size_t i = 0; finding.region && i < finding.region->members.count; i++) {
            const struct report_thread *member =
                report_find_thread(report, finding.region->members.items[i]);
            if (member && member != thread && waits_at_barrier(member))
                VECTOR_ADD(finding.waiters, member);
        }
        VECTOR_ADD(diagnosis->findings, finding);
    }
}
