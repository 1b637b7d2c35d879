/* Findings that are not hangs: why a program is slow, or has so many threads.
   SPDX-License-Identifier: MIT */
#include "findings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PER_KIND = 8 };

static void find_multiple_runtimes(diagnosis_t *diagnosis)
{
    const struct report *report = diagnosis->report;
    if (report->runtime_count < 2)
        return;
    choose_none(diagnosis);
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_MULTIPLE_RUNTIMES, &diagnosis->chosen,
        SAY(diagnosis,
            "%zu OpenMP runtimes are loaded. Each has its own teams, settings and unnamed critical "
            "section. Code that asks one about a region of another sees thread 0 of a team of 1, "
            "and its barriers wait for nobody.",
            report->runtime_count),
        "Have every library use the same runtime: build them against the same one, or preload it. "
        "A Python wheel often brings a renamed libgomp of its own.");
    for (size_t i = 0; i < report->runtime_count && i < MAX_PER_KIND; i++) {
        size_t members = 0;
        FOR_EACH (thread, diagnosis->snapshot->threads)
            members +=
                thread->runtime == (report_index_t)i && thread_in_team(diagnosis->snapshot, thread);
        const char *use = !diagnosis->snapshot->session->runtimes.items[i].handle ? "not examined"
                          : members ? SAY(diagnosis, "%zu in its teams", members)
                                    : "no team";
        finding_show(diagnosis, finding,
                     SAY(diagnosis, "%s: %s, %s", report->runtimes[i].path,
                         report->runtimes[i].description, use));
    }
}

/* Python's lock is awaited with a time limit, so its waiters never count as blocked. */
static bool wants_python_lock(const diagnosis_t *diagnosis, const threads_t *threads)
{
    static const char *const takers[] = {"take_gil", "PyGILState_Ensure", "PyEval_RestoreThread",
                                         "PyEval_AcquireThread"};
    FOR_EACH (thread, *threads)
        for (size_t i = 0; (*thread)->wait.kind == gompd_wait_foreign && i < COUNT_OF(takers); i++)
            if (stack_find(thread_report(diagnosis->snapshot, *thread), takers[i]))
                return true;
    return false;
}

static bool is_blocked_at_barrier(const diagnosis_t *diagnosis, const thread_t *thread,
                                  const region_t *region)
{
    return thread->fate == fate_waiting && thread->wait.kind == gompd_wait_barrier
           && thread_region(diagnosis->snapshot, thread) == region;
}

static bool find_straggler(diagnosis_t *diagnosis, const region_t *region)
{
    const need_t *need = NULL;
    choose_none(diagnosis);
    FOR_EACH (member, region->members) {
        thread_t *thread = snapshot_thread(diagnosis->snapshot, member->lwp);
        if (thread && is_blocked_at_barrier(diagnosis, thread, region)) {
            choose(diagnosis, thread);
            need = graph_need(&diagnosis->graph, thread);
        }
    }
    if (!need || 2 * diagnosis->chosen.count < region->members.count)
        return false;
    threads_t late = {0};
    FOR_EACH (thread, need->threads)
        if (!is_blocked_at_barrier(diagnosis, *thread, region))
            threads_add(diagnosis->snapshot, &late, *thread);
    if (!late.count)
        return false;
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_STRAGGLER, &late,
        SAY(diagnosis, "%zu of the %zu threads of %s %s at a barrier for %s.",
            diagnosis->chosen.count, region->members.count, say_region(diagnosis, region),
            by_count(diagnosis->chosen.count, "waits", "wait"), say_threads(diagnosis, &late)),
        wants_python_lock(diagnosis, &late)
            ? "A late thread wants Python's interpreter lock. If a thread at the barrier holds it, "
              "this will never end: release it before the region starts."
            : "If this lasts, see what keeps the late threads, or share the work more evenly: "
              "schedule(dynamic), smaller chunks, or tasks.");
    finding_show_threads(diagnosis, finding, &late);
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
    free(late.items);
    return true;
}

/* ---- CPUs ---- */

/* A core records no affinity, but a thread that libgomp has bound is on its place.  The list
   reads "{0},{1:2}", in the syntax of OMP_PLACES. */
static int64_t sole_cpu_of_place(const snapshot_t *snapshot, const thread_t *thread)
{
    const char *places = snapshot->views[thread->runtime].places;
    const char *place = places && thread->info.place >= 0 ? strchr(places, '{') : NULL;
    for (ompd_word_t i = 0; place && i < thread->info.place; i++)
        place = strchr(place + 1, '{');
    if (!place)
        return REPORT_NONE;
    char *end;
    long cpu = strtol(place + 1, &end, 10);
    return end > place + 1 && *end == '}' ? cpu : REPORT_NONE;
}

static int64_t sole_cpu(const snapshot_t *snapshot, const thread_t *thread)
{
    const struct report_thread *shown = thread_report(snapshot, thread);
    if (!thread_in_team(snapshot, thread) || shown->cpu_count > 1)
        return REPORT_NONE;
    return shown->cpu_count ? shown->cpus[0] : sole_cpu_of_place(snapshot, thread);
}

static void report_shared_cpu_at(diagnosis_t *diagnosis, int64_t cpu)
{
    const thread_t *first = diagnosis->chosen.items[0];
    const char *places = diagnosis->snapshot->views[first->runtime].places;
    bool has_places = places && strchr(places, '{');
    bool one_place = has_places && strchr(places, '{') == strrchr(places, '{');
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_SHARED_CPU, &diagnosis->chosen,
        SAY(diagnosis, "%s are bound to the same single CPU, %" PRId64 ", and take turns on it.%s",
            say_threads(diagnosis, &diagnosis->chosen), cpu,
            one_place ? " The place list has one place." : ""),
        has_places && !one_place
            ? "Use no more threads than places, and OMP_PROC_BIND=spread or close."
            : "Unless OMP_PLACES asks for this, the affinity mask was narrowed before libgomp "
              "started: by taskset, by mpirun or the batch system (try --bind-to none), or by a "
              "parent that OMP_PROC_BIND had bound.");
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
    if (one_place)
        finding_show(diagnosis, finding, SAY(diagnosis, "the places are %s", places));
}

static void find_shared_cpus(diagnosis_t *diagnosis)
{
    snapshot_t *snapshot = diagnosis->snapshot;
    table_t sharers = {0};
    size_t found = 0;
    FOR_EACH (thread, snapshot->threads) {
        int64_t cpu = sole_cpu(snapshot, thread);
        if (cpu < 0 || found == MAX_PER_KIND)
            continue;
        int32_t earlier = table_get(&sharers, (uint64_t)cpu + 1) + 1;
        snapshot_put(snapshot, &sharers, (uint64_t)cpu + 1, (size_t)earlier);
        if (earlier != 1)
            continue;
        choose_none(diagnosis);
        FOR_EACH (other, snapshot->threads)
            if (sole_cpu(snapshot, other) == cpu)
                choose(diagnosis, other);
        if (diagnosis->chosen.count)
            report_shared_cpu_at(diagnosis, cpu);
        found++;
    }
    table_free(&sharers);
}

static bool is_working(const snapshot_t *snapshot, const thread_t *thread)
{
    bool on_cpu = thread->syscall == GOMPD_UNKNOWN
                      ? thread->details.flags & INSPECT_DETAILS_RUNNABLE
                      : thread->syscall == GOMPD_NO_SYSCALL;
    return on_cpu && thread->wait.kind == gompd_wait_none && thread_in_team(snapshot, thread);
}

/* Without masks, as in a core, libgomp's count at its start stands for them. */
static size_t count_cpus(snapshot_t *snapshot, const threads_t *threads)
{
    table_t cpus = {0};
    const uint32_t *last = NULL;
    FOR_EACH (thread, *threads) {
        const struct report_thread *shown = thread_report(snapshot, *thread);
        for (size_t i = 0; shown->cpus != last && i < shown->cpu_count; i++)
            snapshot_put(snapshot, &cpus, (uint64_t)shown->cpus[i] + 1, 0);
        last = shown->cpus;
    }
    size_t count = cpus.count;
    table_free(&cpus);
    const struct report_icv *procs =
        icvs_find(snapshot, threads->items[0]->runtime, NULL, "num-procs-var");
    return !count && procs && procs->is_number && procs->number > 0 ? (size_t)procs->number : count;
}

static void find_oversubscription(diagnosis_t *diagnosis)
{
    choose_none(diagnosis);
    FOR_EACH (thread, diagnosis->snapshot->threads)
        if (is_working(diagnosis->snapshot, thread))
            choose(diagnosis, thread);
    size_t cpus = diagnosis->chosen.count ? count_cpus(diagnosis->snapshot, &diagnosis->chosen) : 0;
    if (cpus && diagnosis->chosen.count > cpus)
        finding_add(diagnosis, FINDING_OVERSUBSCRIBED, &diagnosis->chosen,
                    SAY(diagnosis, "%zu threads are working, on %zu %s that they may use.",
                        diagnosis->chosen.count, cpus, by_count(cpus, "CPU", "CPUs")),
                    "Use no more threads than CPUs (OMP_NUM_THREADS), counting nested teams and "
                    "every pool, or give the process more CPUs.");
}

/* ---- Regions and pools ---- */

static bool icv_is_at_most(const snapshot_t *snapshot, const thread_t *thread, const char *name,
                           int64_t limit)
{
    const struct report_icv *icv = icvs_find(snapshot, thread->runtime, thread, name);
    return icv && icv->is_number && icv->number >= 0 && icv->number <= limit;
}

typedef struct cause {
    const char *text;
    const char *remedy;
} cause_t;

/* No ICV explains a region that a num_threads or if clause has made serial. */
static cause_t why_serialized(diagnosis_t *diagnosis, const region_t *region,
                              const thread_t *thread)
{
    const snapshot_t *snapshot = diagnosis->snapshot;
    const region_t *parent = &snapshot->regions.items[region->parent];
    ompd_word_t active = region->info.active_level;
    if (icv_is_at_most(snapshot, thread, "max-active-levels-var", active))
        return (cause_t){SAY(diagnosis, "max-active-levels-var allows only %d active %s",
                             (int)active, by_count((size_t)active, "level", "levels")),
                         SAY(diagnosis, "To run it in parallel, set OMP_MAX_ACTIVE_LEVELS=%d.",
                             (int)active + 1)};
    if (icv_is_at_most(snapshot, thread, "nest-var", 0))
        return (cause_t){"nest-var is false", "To run it in parallel, set OMP_NESTED=true."};
    if (icv_is_at_most(snapshot, thread, "thread-limit-var", parent->info.team_size))
        return (cause_t){"the enclosing team has used up thread-limit-var",
                         "To run it in parallel, raise OMP_THREAD_LIMIT."};
    if (region->info.requested_size <= 0 && icv_is_at_most(snapshot, thread, "nthreads-var", 1))
        return (cause_t){"nthreads-var is 1 at this level",
                         "To run it in parallel, give OMP_NUM_THREADS a larger number for this "
                         "level, as in OMP_NUM_THREADS=4,2."};
    const struct report_icv *dynamic = icvs_find(snapshot, thread->runtime, thread, "dyn-var");
    if (dynamic && dynamic->is_number && dynamic->number)
        return (cause_t){"dyn-var lets libgomp use fewer threads than were asked for",
                         "To run it in parallel, set OMP_DYNAMIC=false."};
    return (cause_t){0};
}

static thread_t *serialized_thread(const snapshot_t *snapshot, const region_t *region)
{
    if (region->info.level < 2 || region->info.team_size != 1 || region->info.active_level < 1
        || region->info.requested_size == 1 || region->parent < 0)
        return NULL;
    return snapshot_thread(snapshot, region->info.primary);
}

/* Each member of a team has its own copy of a nested region; they make one finding. */
static void find_serialized_regions(diagnosis_t *diagnosis)
{
    snapshot_t *snapshot = diagnosis->snapshot;
    table_t seen = {0};
    FOR_EACH (region, snapshot->regions) {
        const thread_t *thread = serialized_thread(snapshot, region);
        if (!thread || thread->runtime != region->runtime || seen.count == MAX_PER_KIND
            || table_get(&seen, region->info.function + 1) >= 0)
            continue;
        cause_t cause = why_serialized(diagnosis, region, thread);
        if (!cause.text)
            continue;
        snapshot_put(snapshot, &seen, region->info.function + 1, 0);
        choose_none(diagnosis);
        FOR_EACH (other, snapshot->regions)
            if (other->info.function == region->info.function && serialized_thread(snapshot, other))
                choose(diagnosis, serialized_thread(snapshot, other));
        finding_add(diagnosis, FINDING_SERIALIZED_REGION, &diagnosis->chosen,
                    SAY(diagnosis, "%s is nested, and runs with one thread because %s.",
                        say_region(diagnosis, region), cause.text),
                    cause.remedy);
    }
    table_free(&seen);
}

static void find_many_pools(diagnosis_t *diagnosis)
{
    uint32_t mark = ++diagnosis->graph.last_mark;
    int64_t workers = 0;
    choose_none(diagnosis);
    FOR_EACH (pool, diagnosis->snapshot->pools) {
        thread_t *owner = snapshot_thread(diagnosis->snapshot, pool->info.owner);
        int64_t existing = pool->info.workers - pool->info.lost_in_fork - pool->info.exited;
        if (!owner || existing <= 0)
            continue;
        workers += existing;
        if (owner->mark != mark)
            choose(diagnosis, owner);
        owner->mark = mark;
    }
    if (diagnosis->chosen.count < 2)
        return;
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_MANY_POOLS, &diagnosis->chosen,
        SAY(diagnosis,
            "%zu threads each own a pool of workers, %" PRId64 " in all: libgomp keeps a separate "
            "pool for every thread that starts a region, until that thread ends.",
            diagnosis->chosen.count, workers),
        "Start regions from one thread, or give each a smaller team (OMP_NUM_THREADS). A thread "
        "can free its pool with omp_pause_resource_all.");
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
}

void find_slowness(diagnosis_t *diagnosis)
{
    find_multiple_runtimes(diagnosis);
    size_t stragglers = 0;
    FOR_EACH (region, diagnosis->snapshot->regions)
        if (!diagnosis->report->signal && !diagnosis->stalled.count && stragglers < MAX_PER_KIND)
            stragglers += find_straggler(diagnosis, region);
    find_shared_cpus(diagnosis);
    find_oversubscription(diagnosis);
    find_serialized_regions(diagnosis);
    find_many_pools(diagnosis);
}
