/* SPDX-License-Identifier: MIT */
#include "hangs.h"

#include "abandoned.h"
#include "library_waits.h"
#include "locks.h"
#include "missing_threads.h"
#include "starvation.h"

static void find_mismatch(struct diagnosis *diagnosis, const struct report_region *region)
{
    threads_t threads = members_that(diagnosis, region, OUTLOOK_STUCK, waits_at_barrier);
    size_t inner = 0;
    size_t at_end = 0;
    FOR_EACH (thread, threads) {
        inner += thread_at_barrier(*thread, BARRIER_INNER);
        at_end += thread_at_barrier(*thread, BARRIER_REGION_END);
    }
    /* Cancelling leaves threads counted at a barrier that they have left, so the counts alone do
       not outweigh all being seen at the end. */
    if (region->settled && !region->abandoned && threads.count >= 2 && at_end < threads.count
        && (inner || region->arrived_inner > 0) && (at_end || region->arrived_end > 0))
        FINDING_ADD(diagnosis, .kind = FINDING_BARRIER_MISMATCH, .threads = threads,
                    .region = region);
    else
        free(threads.items);
}

static bool waits_for_event(const struct report_thread *thread)
{
    return thread_waits(thread, WAIT_EVENT);
}

static bool waits_for_tasks(const struct report_thread *thread)
{
    return thread_wait_has(thread, FOR_TASKS);
}

static void find_lost_events(struct diagnosis *diagnosis, const struct report_region *region)
{
    if (diagnosis->hang.graph.anyone_runs)
        return;
    bool detached = region->detached_tasks > 0;
    threads_t threads = members_that(diagnosis, region, OUTLOOK_STUCK,
                                     detached ? waits_for_tasks : waits_for_event);
    if (!threads.count && detached && region->awaits_tasks)
        threads = members_that(diagnosis, region, OUTLOOK_STUCK, waits_at_barrier);
    if (threads.count)
        FINDING_ADD(diagnosis, .kind = FINDING_TASK_NEVER_COMPLETES, .threads = threads,
                    .region = region);
}

static bool deadlock_is_explained(const struct diagnosis *diagnosis)
{
    FOR_EACH (finding, diagnosis->findings)
        if (finding_topic(finding->kind) == TOPIC_HANG
            && graph_outlook(&diagnosis->hang.graph, finding->threads.items[0]) == OUTLOOK_STUCK)
            return true;
    return false;
}

/* The waits that hold up all the others: outside OpenMP, and for no thread in particular. */
static threads_t find_roots(const struct diagnosis *diagnosis)
{
    threads_t in_teams = {0};
    threads_t outside = {0};
    FOR_EACH (thread, diagnosis->hang.stuck) {
        if (!(*thread)->wait || thread_wait_has(*thread, IN_OPENMP) || (*thread)->wait->holder)
            continue;
        if (thread_in_team(diagnosis->report, *thread))
            VECTOR_ADD(in_teams, *thread);
        else
            VECTOR_ADD(outside, *thread);
    }
    free(in_teams.count ? outside.items : in_teams.items);
    return in_teams.count ? in_teams : outside;
}

static void add_unexplained(struct diagnosis *diagnosis)
{
    enum reason reason = REASON_PLAIN;
    FOR_EACH (thread, diagnosis->hang.stuck) {
        if (thread_waits(*thread, WAIT_DOACROSS))
            reason = REASON_DOACROSS;
        if (thread_waits(*thread, WAIT_ORDERED))
            reason = REASON_ORDERED;
    }
    FINDING_ADD(diagnosis, .kind = FINDING_BLOCKED_FOREVER, .reason = reason,
                .threads = copy_threads(&diagnosis->hang.stuck), .waiters = find_roots(diagnosis));
}

/* All but missing threads and cycles, which are found first. */
static void explain_deadlock(struct diagnosis *diagnosis)
{
    FOR_EACH (region, diagnosis->report->regions)
        find_mismatch(diagnosis, region);
    find_blocked_handlers(diagnosis);
    find_starved_tasks(diagnosis, false);
    find_lost_locks(diagnosis);
    find_starved_tasks(diagnosis, true);
    FOR_EACH (region, diagnosis->report->regions)
        find_lost_events(diagnosis, region);
    if (!deadlock_is_explained(diagnosis))
        add_unexplained(diagnosis);
}

/* An unrelated thread that can run makes a hang less certain, but does not change its cause.  So
   the rules for a deadlock are applied as if such threads never acted. */
static void explain_stall(struct diagnosis *diagnosis)
{
    struct diagnosis supposed = *diagnosis;
    hang_without_bystanders(&supposed.hang, &diagnosis->hang);
    if (supposed.hang.is_deadlock)
        explain_deadlock(&supposed);
    hang_free(&supposed.hang);
    supposed.hang = diagnosis->hang;
    *diagnosis = supposed;
}

void find_hang_causes(struct diagnosis *diagnosis)
{
    const struct hang *hang = &diagnosis->hang;
    if (hang->is_deadlock)
        find_missing_threads(diagnosis);
    find_cycles(diagnosis);
    find_abandoned_regions(diagnosis);
    if (hang->is_deadlock)
        explain_deadlock(diagnosis);
    else if (hang->release != RELEASE_NOT_NEEDED)
        explain_stall(diagnosis);
    refine_self_waits(diagnosis);
    if (hang->release == RELEASE_HANDLER)
        FINDING_ADD(diagnosis, .kind = FINDING_OUTSIDE_RELEASE, .reason = REASON_HANDLER,
                    .waiters = copy_threads(&hang->stuck));
    else if (hang->stalled.count)
        FINDING_ADD(diagnosis, .kind = FINDING_OUTSIDE_RELEASE,
                    .threads = copy_threads(&hang->releasers),
                    .waiters = copy_threads(&hang->stalled));
}
