/* SPDX-License-Identifier: MIT */
#include "crowding.h"

#include <inttypes.h>
#include <string.h>

#include "diagnose/rules/crowding.h"
#include "remedies.h"
#include "util/text.h"

void word_shared_cpu(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    report_index_t runtime = finding->threads.items[0]->runtime;
    const char *places = runtime >= 0 ? report->runtimes.items[runtime].places : NULL;
    bool has_places = places && strchr(places, '{');
    bool one_place = has_places && strchr(places, '{') == strrchr(places, '{');
    wording->message =
        SAY("%s are bound to the same single CPU, %" PRId64 ", and take turns on it.%s",
            say_threads(report, &finding->threads), finding->number,
            one_place ? " The place list has one place." : "");
    show_threads(wording, &finding->threads);
    if (one_place)
        show_line(wording, SAY("the places are %s", places));
    if (has_places && !one_place)
        wording->remedy = "Use no more threads than places, and OMP_PROC_BIND=spread or close.";
    else
        wording->remedy =
            "Unless OMP_PLACES asks for this, the affinity mask was narrowed before libgomp "
            "started: by taskset, by mpirun or the batch system (try --bind-to none), or by a "
            "parent that OMP_PROC_BIND had bound.";
}

/* Says whose they are, unless all are OpenMP's.  Gives the library that has some, or NULL. */
static const char *show_owners(struct wording *wording, const threads_t *threads)
{
    struct report *report = wording->report;
    const char *library = NULL;
    size_t of_openmp = 0;
    size_t of_library = 0;
    FOR_EACH (thread, *threads) {
        library = library ? library : (*thread)->helper;
        of_library += same_text((*thread)->helper, library);
        of_openmp += (*thread)->runtime >= 0;
    }
    if (library)
        show_line(wording, SAY("%zu of them %s %s's own, and %zu OpenMP's", of_library,
                               by_count(of_library, "is", "are"), library, of_openmp));
    else if (of_openmp < threads->count)
        show_line(wording, SAY("%zu of them %s not OpenMP's", threads->count - of_openmp,
                               by_count(threads->count - of_openmp, "is", "are")));
    return library;
}

static void show_pools(struct wording *wording, const threads_t *threads)
{
    struct report *report = wording->report;
    struct map pools = {0};
    FOR_EACH (thread, *threads)
        if ((*thread)->pool >= 0 && (*thread)->role == ROLE_POOL_WORKER)
            map_add(&pools, (uint64_t)(*thread)->pool);
    if (pools.count > 1)
        show_line(wording, SAY("the workers are of %zu pools: each thread that starts a region has "
                               "its own",
                               pools.count));
    map_clear(&pools, NULL);
}

static void show_demand(struct wording *wording)
{
    struct report *report = wording->report;
    if (!report->load)
        return;
    struct demand demand = load_demand(report->load, report, false);
    show_line(wording, SAY("over %" PRId64 " ms, %.1f threads on average were ready to run, and "
                           "got %.1f CPUs",
                           report->load->lasted_ms, demand.ready, demand.used));
}

void word_oversubscribed(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    wording->message =
        SAY("%zu threads are working, on %" PRId64 " %s that they may use.", finding->threads.count,
            finding->number, by_count((size_t)finding->number, "CPU", "CPUs"));
    show_demand(wording);
    show_pools(wording, &finding->threads);
    wording->remedy =
        remedy_oversubscribed(&report->arena, show_owners(wording, &finding->threads));
}

void word_cpu_quota(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_limits *limits = report->limits;
    double quota = report_cpu_quota(report);
    wording->message =
        SAY("%zu threads are working, but the cgroup has a quota of %.3g CPUs. It is "
            "being throttled: in each period, all its threads stop once the quota "
            "is used up.",
            finding->threads.count, quota);
    show_line(wording,
              SAY("it was throttled in %" PRId64 " of the last %" PRId64 " periods, and in "
                  "%" PRId64 " of %" PRId64 " in all",
                  report->load->cpu_throttled_periods, report->load->cpu_periods,
                  limits->cpu_throttled_periods, limits->cpu_periods));
    show_demand(wording);
    FOR_EACH (thread, finding->threads) {
        int64_t seen = report_icv_number(report, (*thread)->runtime, NULL, "num-procs-var");
        int64_t team = report_icv_number(report, (*thread)->runtime, NULL, "nthreads-var");
        if (seen < 0 || team < 0)
            continue;
        show_line(wording, SAY("num-procs-var is %" PRId64 ", and the team size, nthreads-var, "
                               "is %" PRId64,
                               seen, team));
        break;
    }
    show_owners(wording, &finding->threads);
    wording->remedy = remedy_cpu_quota(&report->arena, quota);
}

void word_many_pools(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    wording->message =
        SAY("%zu threads each own a pool of workers, %" PRId64 " in all: libgomp keeps a separate "
            "pool for every thread that starts a region, until that thread ends.",
            finding->threads.count, finding->number);
    show_threads(wording, &finding->threads);
    wording->remedy =
        "Start regions from one thread, or give each a smaller team (OMP_NUM_THREADS). A thread "
        "can free its pool with omp_pause_resource_all.";
}
