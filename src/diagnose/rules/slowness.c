/* SPDX-License-Identifier: MIT */
#include "slowness.h"

#include <string.h>

#include "report/frames.h"

enum { MAX_PER_KIND = 8 };

/* By its frames, so that this serves also a Python whose GIL cannot be read. */
static bool wants_python_lock(const struct report_thread *thread)
{
    static const char *const takers[] = {"take_gil", "PyGILState_Ensure", "PyEval_RestoreThread",
                                         "PyEval_AcquireThread"};
    for (size_t i = 0; thread->wait && !thread_wait_has(thread, IN_OPENMP) && i < COUNT_OF(takers);
         i++)
        if (frames_find(thread, takers[i]))
            return true;
    return false;
}

/* Whether a member is late for a reason that has its own finding, and is not imbalance. */
static bool lateness_is_explained(const struct diagnosis *diagnosis,
                                  const struct report_region *region)
{
    FOR_EACH (lwp, region->members) {
        const struct report_thread *member = report_find_thread(diagnosis->report, *lwp);
        if (member && (member->abandoned_regions > 0 || member->stays_in_loop))
            return true;
    }
    return false;
}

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

static bool find_straggler(struct diagnosis *diagnosis, const struct report_region *region)
{
    const struct graph *graph = &diagnosis->hang.graph;
    struct finding finding = {
        .kind = FINDING_STRAGGLER,
        .waiters = members_that(diagnosis, region, OUTLOOK_WAITING, waits_at_barrier),
        .region = region};
    size_t waiting = finding.waiters.count;
    if (waiting && 2 * waiting >= region->members.count
        && !lateness_is_explained(diagnosis, region))
        FOR_EACH (late, graph_need(graph, finding.waiters.items[waiting - 1])->threads) {
            if (waits_at_barrier(*late) && thread_region(diagnosis->report, *late) == region
                && graph_outlook(graph, *late) == OUTLOOK_WAITING)
                continue;
            VECTOR_ADD(finding.threads, *late);
            if (wants_python_lock(*late))
                finding.reason = REASON_PYTHON_LOCK;
        }
    if (finding.threads.count)
        VECTOR_ADD(diagnosis->findings, finding);
    else
        free(finding.waiters.items);
    return finding.threads.count > 0;
}

/* ---- CPUs ---- */

/* A core records no affinity, but a thread that libgomp has bound is on its place.  The list
   reads "{0},{1:2}", in the syntax of OMP_PLACES. */
static int64_t sole_cpu_of_place(const struct report *report, const struct report_thread *thread)
{
    const char *places =
        thread->runtime >= 0 ? report->runtimes.items[thread->runtime].places : NULL;
    const char *place = places && thread->place >= 0 ? strchr(places, '{') : NULL;
    for (int32_t i = 0; place && i < thread->place; i++)
        place = strchr(place + 1, '{');
    if (!place)
        return REPORT_NONE;
    char *end;
    long cpu = strtol(place + 1, &end, 10);
    return end > place + 1 && *end == '}' ? cpu : REPORT_NONE;
}

static int64_t sole_cpu(const struct report *report, const struct report_thread *thread)
{
    if (!thread_in_team(report, thread) || thread->cpus.count > 1)
        return REPORT_NONE;
    return thread->cpus.count ? thread->cpus.items[0] : sole_cpu_of_place(report, thread);
}

static void find_shared_cpus(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    struct map used = {0};
    struct map shared = {0};
    FOR_EACH (thread, report->threads) {
        int64_t cpu = sole_cpu(report, thread);
        if (cpu < 0 || map_add(&used, (uint64_t)cpu) || shared.count == MAX_PER_KIND
            || !map_add(&shared, (uint64_t)cpu))
            continue;
        threads_t threads = {0};
        FOR_EACH (other, report->threads)
            if (sole_cpu(report, other) == cpu)
                VECTOR_ADD(threads, other);
        FINDING_ADD(diagnosis, .kind = FINDING_SHARED_CPU, .threads = threads, .number = cpu);
    }
    map_clear(&used, NULL);
    map_clear(&shared, NULL);
}

/* Without masks, as in a core, libgomp's count at its start stands for them. */
static int64_t count_cpus(const struct report *report, const threads_t *threads)
{
    struct map cpus = {0};
    const uint32_t *last = NULL;
    FOR_EACH (thread, *threads) {
        for (size_t i = 0; (*thread)->cpus.items != last && i < (*thread)->cpus.count; i++)
            map_add(&cpus, (*thread)->cpus.items[i]);
        last = (*thread)->cpus.items;
    }
    int64_t count = (int64_t)cpus.count;
    map_clear(&cpus, NULL);
    return count ? count
                 : report_icv_number(report, threads->items[0]->runtime, NULL, "num-procs-var");
}

static void find_oversubscription(struct diagnosis *diagnosis)
{
    threads_t working = {0};
    FOR_EACH (thread, diagnosis->report->threads)
        if (thread->on_cpu && !thread->wait && !thread->blocked
            && thread_in_team(diagnosis->report, thread))
            VECTOR_ADD(working, thread);
    int64_t cpus = working.count ? count_cpus(diagnosis->report, &working) : 0;
    if (cpus > 0 && (int64_t)working.count > cpus)
        FINDING_ADD(diagnosis, .kind = FINDING_OVERSUBSCRIBED, .threads = working, .number = cpus);
    else
        free(working.items);
}

/* ---- Regions and pools ---- */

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
        if (reason == REASON_PLAIN || !map_add(&seen, entry_of(region)))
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

static void find_many_pools(struct diagnosis *diagnosis)
{
    struct finding finding = {.kind = FINDING_MANY_POOLS};
    struct map owners = {0};
    struct map workers = {0};
    /* A member that runs a target region on the host has a pool for that, which ends with it. */
    FOR_EACH (region, diagnosis->report->regions)
        for (size_t number = 1; number < region->members.count; number++)
            map_add(&workers, region->members.items[number]);
    FOR_EACH (pool, diagnosis->report->pools) {
        const struct report_thread *owner = report_find_thread(diagnosis->report, pool->owner);
        int64_t existing =
            (int64_t)pool->workers - MAX(pool->lost_in_fork, 0) - MAX(pool->exited, 0);
        if (!owner || existing <= 0 || map_get(&workers, owner->lwp))
            continue;
        finding.number += existing;
        if (map_add(&owners, owner->lwp))
            VECTOR_ADD(finding.threads, owner);
    }
    map_clear(&owners, NULL);
    map_clear(&workers, NULL);
    if (finding.threads.count >= 2)
        VECTOR_ADD(diagnosis->findings, finding);
    else
        free(finding.threads.items);
}

void find_slowness(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    size_t loops = 0;
    FOR_EACH (region, report->regions)
        if (region->level > 0 && loops < MAX_PER_KIND)
            loops += find_busy_loop(diagnosis, region);
    if (report->runtimes.count >= 2)
        FINDING_ADD(diagnosis, .kind = FINDING_MULTIPLE_RUNTIMES);
    size_t stragglers = 0;
    FOR_EACH (region, report->regions)
        if (!diagnosis->hang.stalled.count && stragglers < MAX_PER_KIND)
            stragglers += find_straggler(diagnosis, region);
    find_shared_cpus(diagnosis);
    find_oversubscription(diagnosis);
    find_serialized_regions(diagnosis);
    find_many_pools(diagnosis);
}
