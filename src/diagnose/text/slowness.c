/* SPDX-License-Identifier: MIT */
#include "slowness.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_RUNTIMES_SHOWN = 8, MAX_LOOPS_SHOWN = 4 };

void word_multiple_runtimes(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    (void)finding;
    wording->message =
        SAY("%zu OpenMP runtimes are loaded. Each has its own teams, settings and unnamed critical "
            "section. Code that asks one about a region of another sees thread 0 of a team of 1, "
            "and its barriers wait for nobody.",
            report->runtimes.count);
    for (size_t i = 0; i < MIN(report->runtimes.count, MAX_RUNTIMES_SHOWN); i++) {
        const struct report_runtime *runtime = &report->runtimes.items[i];
        size_t members = 0;
        FOR_EACH (thread, report->threads)
            members += thread->runtime == (report_index_t)i && thread_in_team(report, thread);
        const char *use = members ? SAY("%zu in its teams", members) : "no team";
        if (runtime->path && runtime->description)
            show_line(wording, SAY("%s: %s, %s", runtime->path, runtime->description,
                                   runtime->examined ? use : "not examined"));
    }
    wording->remedy =
        "Have every library use the same runtime: build them against the same one, or preload "
        "it. A Python wheel often brings a renamed libgomp of its own.";
}

/* A loop of the system's, such as a spin lock's, is given with the program's call. */
static const char *say_loop(struct report *report, const struct report_thread *thread)
{
    const char *place = say_frame(report, thread->stays_in_loop);
    const char *call = say_where(report, thread);
    return thread->stays_in_loop->origin == ORIGIN_SYSTEM && *call
               ? SAY("%s, called%s", place, call)
               : place;
}

static void show_loops(struct wording *wording, const threads_t *threads)
{
    struct report *report = wording->report;
    for (size_t i = 0; i < MIN(threads->count, MAX_LOOPS_SHOWN); i++) {
        const struct report_thread *thread = threads->items[i];
        show_line(wording, SAY("%s goes round a loop%s%s", say_thread(report, thread),
                               say_loop(report, thread),
                               thread->loop_has_no_exit ? ", whose machine code has no exit" : ""));
    }
    if (threads->count > MAX_LOOPS_SHOWN)
        show_line(wording, SAY("and %zu more", threads->count - MAX_LOOPS_SHOWN));
}

void word_busy_loop(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const threads_t *threads = &finding->threads;
    bool has_exit = false;
    FOR_EACH (thread, *threads)
        has_exit |= !(*thread)->loop_has_no_exit;
    const char *stays = SAY("%s %s in one loop", say_threads(report, threads),
                            by_count(threads->count, "stays", "each stay"));
    wording->headline =
        SAY("%s%s%s", stays, threads->count == 1 ? say_loop(report, threads->items[0]) : "",
            finding->waiters.count ? ", and the rest of the team waits" : "");
    wording->leads_while_running = true;
    wording->message =
        SAY("In %s, %s through all %d samples, over %.1f s. No integer counter ends "
            "the loop, and nothing outside it has run.",
            say_region(report, finding->region), stays, report->samples, report->sampled_ms / 1000);
    show_loops(wording, threads);
    show_threads(wording, &finding->waiters);
    wording->remedy =
        has_exit
            ? "Check the loop's condition. If it polls for another thread, that thread must be "
              "able to run, and not wait at a barrier. If it iterates to a tolerance or follows "
              "pointers, look for a NaN or a cycle. If it steps a floating-point value, such as a "
              "time, it may only be slow: look at the size of the step."
            : "If the source has an exit, the compiler has moved its test out of the loop, as it "
              "may for a plain shared variable: read that with `omp atomic read`, or make it "
              "atomic.";
}

static bool some_wait_for_gil(const threads_t *threads)
{
    FOR_EACH (thread, *threads)
        if (thread_waits(*thread, WAIT_GIL))
            return true;
    return false;
}

void word_straggler(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    wording->message = SAY(
        "%zu of the %zu threads of %s %s at a barrier for %s.", finding->waiters.count,
        finding->region->members.count, say_region(report, finding->region),
        by_count(finding->waiters.count, "waits", "wait"), say_threads(report, &finding->threads));
    show_threads(wording, &finding->threads);
    show_threads(wording, &finding->waiters);
    if (some_wait_for_gil(&finding->threads))
        wording->remedy = "A late thread waits for the GIL, which lets one thread run Python at a "
                          "time. Call into Python less often from the region, or have the thread "
                          "that holds the GIL release it.";
    else if (finding->reason == REASON_PYTHON_LOCK) /* the GIL itself could not be read */
        wording->remedy =
            "A late thread wants Python's interpreter lock. If a thread at the barrier holds it, "
            "this will never end: release it before the region starts.";
    else
        wording->remedy =
            "If this lasts, see what keeps the late threads, or share the work more evenly: "
            "schedule(dynamic), smaller chunks, or tasks.";
}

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

void word_oversubscribed(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    wording->message =
        SAY("%zu threads are working, on %" PRId64 " %s that they may use.", finding->threads.count,
            finding->number, by_count((size_t)finding->number, "CPU", "CPUs"));
    wording->remedy =
        "Use no more threads than CPUs (OMP_NUM_THREADS), counting nested teams and every "
        "pool, or give the process more CPUs.";
}

void word_serialized_region(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    int64_t active = finding->region->active_level;
    const char *cause = "dyn-var lets libgomp use fewer threads than were asked for";
    const char *change = "set OMP_DYNAMIC=false";
    if (finding->reason == REASON_MAX_ACTIVE_LEVELS) {
        cause = SAY("max-active-levels-var allows only %" PRId64 " active %s", active,
                    by_count((size_t)active, "level", "levels"));
        change = SAY("set OMP_MAX_ACTIVE_LEVELS=%" PRId64, active + 1);
    } else if (finding->reason == REASON_NEST) {
        cause = "nest-var is false";
        change = "set OMP_NESTED=true";
    } else if (finding->reason == REASON_THREAD_LIMIT) {
        cause = "the enclosing team has used up thread-limit-var";
        change = "raise OMP_THREAD_LIMIT";
    } else if (finding->reason == REASON_NTHREADS) {
        cause = "nthreads-var is 1 at this level";
        change = "give OMP_NUM_THREADS a larger number for this level, as in OMP_NUM_THREADS=4,2";
    }
    wording->message = SAY("%s is nested, and runs with one thread because %s.",
                           say_region(report, finding->region), cause);
    wording->remedy = SAY("To run it in parallel, %s.", change);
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
