/* SPDX-License-Identifier: MIT */
#include "crowding.h"

#include <string.h>

#include "report/frames.h"
#include "thresholds.h"

/* A thread is busy if it is ready in this share of the checks. */
#define BUSY_SHARE 0.8
/* Threads that also sleep are too many if this many are ready for each CPU, on average. */
#define CROWDED_RATIO 1.5

/* A program may well have two or three by design, as for ranks that are threads. */
enum { MANY_POOLS = 4 };

/* ---- Binding ---- */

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

/* ---- Demand ---- */

static bool is_busy(const struct report_load *load, const struct report_thread_load *thread)
{
    return thread->ready >= BUSY_SHARE * load->checks;
}

struct demand load_demand(const struct report_load *load, const struct report *report,
                          bool without_mpi)
{
    struct demand demand = {0};
    FOR_EACH (each, load->threads) {
        const struct report_thread *thread = report_find_thread(report, each->lwp);
        if (without_mpi && thread && thread_mpi_call(thread))
            continue;
        demand.busy += is_busy(load, each);
        demand.active++;
        demand.ready += (double)MAX(each->ready, 0) / MAX(load->checks, 1);
        demand.used += (double)MAX(each->cpu_ms, 0) / (double)MAX(load->lasted_ms, 1);
    }
    return demand;
}

/* Other people's load also keeps threads ready for longer, but then they get little of the CPUs. */
bool demand_exceeds(const struct demand *demand, int64_t cpus)
{
    double count = (double)cpus;
    return demand->busy > cpus
           || (demand->ready >= MAX(CROWDED_RATIO * count, count + 1) && 2 * demand->used >= count);
}

/* The busy ones if those alone are more than `enough`, else all that were ever ready. */
static threads_t threads_of_load(const struct report *report, int64_t enough)
{
    bool only_busy = load_demand(report->load, report, false).busy > enough;
    struct map chosen = {0};
    FOR_EACH (each, report->load->threads)
        if (!only_busy || is_busy(report->load, each))
            map_add(&chosen, each->lwp);
    threads_t threads = {0};
    FOR_EACH (thread, report->threads)
        if (map_get(&chosen, thread->lwp))
            VECTOR_ADD(threads, thread);
    map_clear(&chosen, NULL);
    return threads;
}

/* If none of them is a worker of OpenMP's or of a library's pool, no setting would help. */
static bool add_if_pooled(struct diagnosis *diagnosis, struct finding finding)
{
    FOR_EACH (thread, finding.threads)
        if ((*thread)->helper || (*thread)->role == ROLE_POOL_WORKER
            || thread_in_team(diagnosis->report, *thread)) {
            VECTOR_ADD(diagnosis->findings, finding);
            return true;
        }
    free(finding.threads.items);
    return false;
}

/* Others in the group may be what uses up its quota. */
static bool find_quota(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    const struct report_load *load = report->load;
    double quota = report_cpu_quota(report);
    if (quota <= 0 || !load || load->checks < LOAD_CHECKS
        || load->cpu_throttled_periods < THROTTLED_PERIODS
        || (double)load->cpu_throttled_periods < THROTTLED_SHARE * (double)load->cpu_periods)
        return false;
    struct demand demand = load_demand(load, report, false);
    int64_t fitting = threads_for_quota(quota);
    return (demand.busy > fitting
            || (demand.active > fitting && demand.ready > quota && 2 * demand.used >= quota))
           && add_if_pooled(diagnosis,
                            (struct finding){.kind = FINDING_CPU_QUOTA,
                                             .threads = threads_of_load(report, fitting)});
}

static void find_oversubscription(struct diagnosis *diagnosis, int64_t cpus)
{
    const struct report *report = diagnosis->report;
    threads_t working = {0};
    if (!report->watched) {
        FOR_EACH (thread, report->threads)
            if (thread->on_cpu && !thread->wait && !thread->blocked
                && thread_in_team(report, thread))
                VECTOR_ADD(working, thread);
    } else if (report->load && report->load->checks >= LOAD_CHECKS) {
        struct demand demand = load_demand(report->load, report, false);
        if (demand_exceeds(&demand, cpus))
            working = threads_of_load(report, cpus);
    }
    if ((int64_t)working.count <= cpus)
        working.count = 0;
    add_if_pooled(
        diagnosis,
        (struct finding){.kind = FINDING_OVERSUBSCRIBED, .threads = working, .number = cpus});
}

/* ---- Pools ---- */

static void find_many_pools(struct diagnosis *diagnosis, int64_t cpus)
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
    size_t count = finding.threads.count;
    if (count >= MANY_POOLS && finding.number + (int64_t)count > cpus)
        VECTOR_ADD(diagnosis->findings, finding);
    else
        free(finding.threads.items);
}

void find_crowding(struct diagnosis *diagnosis, bool is_contended)
{
    int64_t cpus = report_count_cpus(diagnosis->report);
    find_shared_cpus(diagnosis);
    if (!find_quota(diagnosis) && !is_contended && cpus > 0)
        find_oversubscription(diagnosis, cpus);
    find_many_pools(diagnosis, cpus);
}
