/* SPDX-License-Identifier: MIT */
#include "missing_threads.h"

#include <signal.h>
#include <string.h>

#include "crashes.h"

static bool waits_for_team(const struct report_thread *thread)
{
    return thread_wait_has(thread, FOR_TEAM);
}

static void examine_team(struct diagnosis *diagnosis, const struct report_region *region)
{
    if (!region->lost_in_fork.count && !region->exited.count)
        return;
    threads_t threads = members_that(diagnosis, region, OUTLOOK_STUCK, waits_for_team);
    if (threads.count)
        FINDING_ADD(diagnosis,
                    .kind = region->lost_in_fork.count ? FINDING_FORK_AFTER_PARALLEL
                                                       : FINDING_MISSING_THREAD,
                    .threads = threads, .region = region);
}

/* For a thread stuck at its pool's dock, where no team shows who is missing. */
static void examine_pool(struct diagnosis *diagnosis, const struct report_thread *thread)
{
    const struct report_pool *pool = &diagnosis->report->pools.items[thread->pool];
    bool forked = thread_is_docked(thread) || pool->lost_in_fork > 0;
    enum reason reason = thread_is_docked(thread) ? REASON_WORKER_FORKED : REASON_POOL;
    if (!forked && pool->exited <= 0) {
        if (graph_need(&diagnosis->hang.graph, thread)->kind != NEED_ALL)
            return;
        reason = REASON_OWNER_ENDS;
    }
    FINDING_ADD(diagnosis, .kind = forked ? FINDING_FORK_AFTER_PARALLEL : FINDING_MISSING_THREAD,
                .reason = reason, .threads = only_thread(thread),
                .region = thread_region(diagnosis->report, thread));
}

void find_missing_threads(struct diagnosis *diagnosis)
{
    size_t before = diagnosis->findings.count;
    FOR_EACH (region, diagnosis->report->regions)
        examine_team(diagnosis, region);
    if (diagnosis->findings.count > before)
        return;
    FOR_EACH (thread, diagnosis->hang.stuck)
        if ((*thread)->pool >= 0
            && (thread_is_docked(*thread) || thread_waits(*thread, WAIT_TEAM_CHANGE)))
            examine_pool(diagnosis, *thread);
}

/* Whether the call into libgomp is one that writes to the workers' records, unlike omp_set_lock.
   An entry point that has left by a tail call has no name in a stripped library. */
static bool may_reach_workers(const struct report_thread *thread, size_t first)
{
    static const char *const parts[] = {"parallel", "team", "pause", "gomp_free_"};
    size_t entry = first;
    while (entry + 1 < thread->frames.count && thread->frames.items[entry + 1]->runtime)
        entry++;
    const char *function = thread->frames.items[entry]->function;
    for (size_t i = 0; function && i < COUNT_OF(parts); i++)
        if (strstr(function, parts[i]))
            return true;
    return !function;
}

void find_fault_after_fork(struct diagnosis *diagnosis, const struct report_thread *thread)
{
    const struct report *report = diagnosis->report;
    size_t first = crash_first_frame(report, thread);
    if (report->signal != SIGSEGV || thread->pool < 0 || first >= thread->frames.count
        || !thread->frames.items[first]->runtime || !may_reach_workers(thread, first)
        || crash_is_near_null(report))
        return;
    /* In a body, it would have got past its workers' records. */
    const struct report_region *region = thread_region(report, thread);
    FOR_EACH (frame, thread->frames)
        if ((*frame)->construct)
            return;
    const struct report_pool *pool = &report->pools.items[thread->pool];
    if (pool->owner == thread->lwp && pool->lost_in_fork > 0
        && (!region || region->level == 0 || region->team_size > 1))
        FINDING_ADD(diagnosis, .kind = FINDING_FORK_AFTER_PARALLEL, .reason = REASON_STACK_UNMAPPED,
                    .threads = only_thread(thread), .region = region);
}
