/* SPDX-License-Identifier: MIT */
#include "slowness.h"

#include "contention.h"
#include "crowding.h"
#include "spinning.h"
#include "stragglers.h"

/* A loop that waits for a member which is still at work is as it should be. */
static bool find_busy_loop(struct diagnosis *diagnosis, const struct report_region *region)
{
    struct finding finding = {.kind = FINDING_BUSY_LOOP, .region = region};
    FOR_EACH (lwp, region->members) {
        const struct report_thread *member = report_find_thread(diagnosis->report, *lwp);
        if (member && member->stays_in_loop)
            VECTOR_ADD(finding.threads, member);
        else if (member && member->blocked && !member->woke && member->progress == PROGRESS_NONE)
            VECTOR_ADD(finding.waiters, member);
    }
    bool found = finding.threads.count
                 && finding.threads.count + finding.waiters.count == region->members.count;
    /* It is reported for the thread's own team, and not again for each around that. */
    if (found && thread_region(diagnosis->report, finding.threads.items[0]) == region) {
        VECTOR_ADD(diagnosis->findings, finding);
        return true;
    }
    free(finding.threads.items);
    free(finding.waiters.items);
    return false;
}

/* ---- Nested regions ---- */

static bool icv_is_at_most(const struct report *report, const struct report_thread *thread,
                           const char *name, int64_t limit)
{
    int64_t number = report_icv_number(report, thread->runtime, thread, name);
    return number >= 0 && number <= limit;
}

/* No ICV explains a region that a num_threads or if clause has made serial. */
static enum reason why_serialized(const struct report *report, const struct report_region *region,
                                  const struct report_thread *thread)
{
    if (icv_is_at_most(report, thread, "max-active-levels-var", region->active_level))
        return REASON_MAX_ACTIVE_LEVELS;
    if (icv_is_at_most(report, thread, "nest-var", 0))
        return REASON_NEST;
    if (icv_is_at_most(report, thread, "thread-limit-var",
                       report->regions.items[region->parent].team_size))
        return REASON_THREAD_LIMIT;
    if (region->requested_size <= 0 && icv_is_at_most(report, thread, "nthreads-var", 1))
        return REASON_NTHREADS;
    return report_icv_number(report, thread->runtime, thread, "dyn-var") > 0 ? REASON_DYNAMIC
                                                                             : REASON_PLAIN;
}

static const struct report_thread *serialized_thread(const struct report *report,
                                                     const struct report_region *region)
{
    if (region->level < 2 || region->team_size != 1 || region->active_level < 1
        || region->requested_size == 1 || region->parent < 0)
        return NULL;
    return report_find_thread(report, region->primary);
}

bool nesting_serializes(const struct report *report, const struct report_region *region)
{
    const struct report_thread *thread = serialized_thread(report, region);
    return thread && thread->runtime == region->runtime
           && why_serialized(report, region, thread) != REASON_PLAIN;
}

static uint64_t entry_of(const struct report_region *region)
{
    return region->body ? region->body->pc : 0;
}

/* Where the outer teams take all the threads that the user allows, a nested region is meant to be
   serial, as that of a library is.  A member that sleeps outside OpenMP takes none. */
static bool has_threads_to_spare(const struct report *report, const struct report_thread *nested)
{
    int64_t taken = 0;
    FOR_EACH (thread, report->threads)
        taken += thread_in_team(report, thread)
                 && (thread->on_cpu || thread->wait || thread_is_passing(thread));
    int64_t cpus = report_count_cpus(report);
    int64_t allowed = report_icv_number(report, nested->runtime, nested, "nthreads-var");
    return (cpus <= 0 || taken < cpus) && (allowed <= 0 || taken < allowed);
}

/* Each member of a team has its own copy of a nested region; they make one finding. */
static void find_serialized_regions(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    struct map seen = {0};
    FOR_EACH (region, report->regions) {
        const struct report_thread *thread = serialized_thread(report, region);
        /* A region is not meant to be nested in one that its thread has left. */
        if (!thread || thread->runtime != region->runtime || thread->abandoned_regions > 0
            || seen.count == MAX_PER_KIND)
            continue;
        enum reason reason = why_serialized(report, region, thread);
        if (reason == REASON_PLAIN || !map_add(&seen, entry_of(region))
            || !has_threads_to_spare(report, thread))
            continue;
        threads_t threads = {0};
        struct map named = {0};
        FOR_EACH (other, report->regions)
            if (entry_of(other) == entry_of(region) && serialized_thread(report, other)
                && map_add(&named, other->primary))
                VECTOR_ADD(threads, serialized_thread(report, other));
        map_clear(&named, NULL);
        FINDING_ADD(diagnosis, .kind = FINDING_SERIALIZED_REGION, .reason = reason,
                    .threads = threads, .region = region);
    }
    map_clear(&seen, NULL);
}

/* ---- Runtimes ---- */

/* Python's packages each bring a runtime, and use it in turn, which does no harm. */
static void find_multiple_runtimes(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    if (report->runtimes.count < 2)
        return;
    struct map in_use = {0};
    FOR_EACH (region, report->regions)
        if (region->level > 0)
            map_add(&in_use, (uint64_t)region->runtime);
    FINDING_ADD(diagnosis, .kind = FINDING_MULTIPLE_RUNTIMES,
                .is_note = report->python && in_use.count < 2
                           && diagnosis->hang.release == RELEASE_NOT_NEEDED);
    map_clear(&in_use, NULL);
}

void find_slowness(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    size_t loops = 0;
    FOR_EACH (region, report->regions)
        if (region->level > 0 && loops < MAX_PER_KIND)
            loops += find_busy_loop(diagnosis, region);
    find_multiple_runtimes(diagnosis);
    find_stragglers(diagnosis);
    find_crowding(diagnosis, find_contention(diagnosis));
    find_idle_spinning(diagnosis);
    find_serialized_regions(diagnosis);
}
