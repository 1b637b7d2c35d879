/* SPDX-License-Identifier: MIT */
#include "stragglers.h"

#include <inttypes.h>

#include "remedies.h"

enum { MAX_THREADS_SHOWN = 4, PERCENT = 100 };

static enum lateness activity_of(const struct report *report, const struct report_thread *thread)
{
    return thread->lateness ? thread->lateness->activity
                            : thread_lateness(report, thread, thread->on_cpu, LATE_WORK);
}

/* The advice is for the first late thread, unless some want the GIL: the others then hold it. */
static const char *advise(const struct report *report, const threads_t *threads)
{
    const struct report_thread *chosen = threads->items[0];
    FOR_EACH (thread, *threads)
        if (activity_of(report, *thread) == LATE_GIL && !thread_waits(chosen, WAIT_GIL))
            chosen = *thread;
    /* The GIL itself could not be read, so its holder is not known. */
    if (activity_of(report, chosen) == LATE_GIL && !report->python)
        return "A late thread wants Python's interpreter lock. If a thread at the barrier holds "
               "it, "
               "this will never end: release it before the region starts.";
    return remedy_straggler(activity_of(report, chosen));
}

static void word_recurrent(struct wording *wording, const threads_t *threads)
{
    struct report *report = wording->report;
    const struct report_lateness *first = threads->items[0]->lateness;
    const char *place = say_place(report, first->function, first->file, first->line);
    wording->message = SAY("In %s region%s, the team waits at a barrier for %s again and again.",
                           *place ? "the" : "a", place, say_threads(report, threads));
    for (size_t i = 0; i < MIN(threads->count, MAX_THREADS_SHOWN); i++)
        show_line(wording,
                  SAY("%s was late in %d of %d samples", say_thread(report, threads->items[i]),
                      threads->items[i]->lateness->samples, report->samples));
}

/* Says whether it was without a CPU for most of the time. */
static bool show_lasting(struct wording *wording, const struct report_thread *late)
{
    struct report *report = wording->report;
    const struct report_lateness *lateness = late->lateness;
    bool lacks_cpu = lateness->queued_ms > lateness->lasted_ms / 2;
    show_line(wording, SAY("the wait went on for all the %" PRId64 " ms that it was watched",
                           lateness->lasted_ms));
    if (lacks_cpu)
        show_line(wording, SAY("for %.0f%% of that time, %s was ready to run and had no CPU",
                               PERCENT * (double)lateness->queued_ms / (double)lateness->lasted_ms,
                               say_thread(report, late)));
    return lacks_cpu;
}

void word_straggler(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    wording->remedy = advise(report, &finding->threads);
    if (finding->reason == REASON_SAMPLES) {
        word_recurrent(wording, &finding->threads);
        return;
    }
    bool is_moment = finding->reason == REASON_ONE_MOMENT;
    wording->message = SAY(
        "%zu of the %zu threads of %s %s at a barrier for %s.%s", finding->waiters.count,
        finding->region->members.count, say_region(report, finding->region),
        by_count(finding->waiters.count, "waits", "wait"), say_threads(report, &finding->threads),
        is_moment          ? " One moment does not show for how long."
        : finding->is_note ? " What is late is ready to run, and gets little of a CPU."
                           : "");
    show_threads(wording, &finding->threads);
    show_threads(wording, &finding->waiters);
    if (!is_moment && show_lasting(wording, finding->threads.items[0]))
        wording->remedy =
            "A late thread lacks a CPU, so it may have no more to do than the others. "
            "See what else runs on its CPUs, and use no more threads than are free.";
}
