/* SPDX-License-Identifier: MIT */
#include "slowness.h"

#include <inttypes.h>

#include "remedies.h"
#include "util/text.h"

enum { MAX_RUNTIMES_SHOWN = 8, MAX_LOOPS_SHOWN = 4 };

void word_multiple_runtimes(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    if (finding->is_note) {
        wording->message = SAY("%zu OpenMP runtimes are loaded, as is usual where Python packages "
                               "bring their own. Each has its own threads and settings.",
                               report->runtimes.count);
        return;
    }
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

static const char *say_why_spinning(struct report *report, report_index_t runtime)
{
    int64_t spins = report_icv_number(report, runtime, NULL, "gomp-spin-count-var");
    if (report_icv_number(report, runtime, NULL, "wait-policy-var") > 0)
        return ", because wait-policy-var is active (OMP_WAIT_POLICY)";
    return spins < 0           ? ""
           : spins < INT64_MAX ? SAY(", because GOMP_SPINCOUNT is %" PRId64, spins)
                               : ", because GOMP_SPINCOUNT is infinite";
}

void word_idle_spinning(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    size_t count = finding->threads.count;
    const struct report_thread *first = finding->threads.items[0];
    wording->message =
        SAY("%zu idle %s spinning, not asleep%s. %s a CPU from other work.", count,
            by_count(count, "worker is", "workers are"), say_why_spinning(report, first->runtime),
            by_count(count, "It keeps", "Each keeps"));
    if (report->samples >= MANY_SAMPLES)
        show_line(wording, SAY("LWP %u was idle and spinning in %d of %d samples", first->lwp,
                               first->spinning->samples, report->samples));
    else if (!finding->is_note)
        show_line(wording, SAY("no region began in %" PRId64 " ms, in which LWP %u used %" PRId64
                               " ms of CPU time",
                               first->spinning->lasted_ms, first->lwp, first->spinning->cpu_ms));
    wording->remedy = remedy_idle_spinning();
}

/* "for critical(sum)", "for the C library's lock in rand()". */
static const char *say_contended(struct report *report, const struct report_contention *lock)
{
    const char *words = lock->description                ? lock->description
                        : lock->kind == WAIT_SYSTEM_LOCK ? "for the C library's lock"
                                                         : wait_kind_words(lock->kind);
    return lock->call && !starts_with(lock->call, "__lll") ? SAY("%s in %s()", words, lock->call)
                                                           : words;
}

void word_contention(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_contention *lock = &report->contention.items[finding->number];
    const char *place = say_place(report, lock->function, lock->file, lock->line);
    wording->message = SAY("The threads contend %s%s%s.", say_contended(report, lock),
                           !*place      ? ""
                           : lock->call ? ", called"
                                        : ",",
                           place);
    show_line(wording, SAY("on average %.1f of %.0f threads waited for it, in %d samples",
                           (double)lock->waiters / lock->checks,
                           (double)lock->members / lock->checks_waiting, lock->checks));
    wording->remedy = remedy_contention(lock->kind, lock->call);
}
