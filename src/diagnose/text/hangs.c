/* SPDX-License-Identifier: MIT */
#include "hangs.h"

#include "library_waits.h"
#include "locks.h"
#include "util/text.h"

enum { MAX_TASKS_SHOWN = 4 };

#define FIRST_WAIT_REMEDY                                                                          \
    "Find the wait that should have ended first, and the thread that was to end it."

void word_barrier_mismatch(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    wording->headline = "the threads of one team wait at different barriers";
    wording->message = SAY(
        "in %s, some threads have reached the end, while others wait for them at a barrier inside.",
        say_region(report, finding->region));
    show_threads(wording, &finding->threads);
    if (finding->region->cancelled)
        wording->remedy =
            "The region was cancelled, which does not release a barrier in a function that it "
            "calls. Move the barrier or worksharing construct into the region's own text.";
    else
        wording->remedy =
            "Every thread of a team must reach the same barriers and worksharing constructs in "
            "the same order. Look for one under a condition, or after a break or return, that "
            "differs between threads.";
}

static bool is_detached_in(const struct report *report, report_index_t task,
                           const struct report_region *region)
{
    return task >= 0 && report->tasks.items[task].state == TASK_DETACHED
           && report->tasks.items[task].region == region - report->regions.items;
}

static const char *say_task(struct report *report, report_index_t task)
{
    return SAY("task %d%s", task + 1, say_frame(report, report->tasks.items[task].body));
}

void word_task_never_completes(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    wording->headline = report->verdict == VERDICT_STALLED
                            ? "a detached task's event has not been fulfilled"
                            : "a detached task's event is never fulfilled";
    wording->message =
        SAY("a detached task of %s is not complete until its event is fulfilled, and %s do that.",
            say_region(report, finding->region), say_nobody_will(report));
    show_threads(wording, &finding->threads);
    size_t lines = 0;
    for (report_index_t task = 0; (size_t)task < report->tasks.count; task++)
        if (is_detached_in(report, task, finding->region) && lines++ < MAX_TASKS_SHOWN)
            show_line(wording,
                      SAY("%s has run its body, and waits for its event", say_task(report, task)));
    lines = 0;
    FOR_EACH (link, report->dependences)
        if (link->task >= 0 && is_detached_in(report, link->predecessor, finding->region)
            && lines++ < MAX_TASKS_SHOWN)
            show_line(wording, SAY("%s cannot start before task %d%s", say_task(report, link->task),
                                   link->predecessor + 1,
                                   link->name ? SAY(", by depend(%s)", link->name) : ""));
    wording->remedy =
        "Call omp_fulfill_event on every path, from code that does not itself wait for the "
        "task or depend on it.";
}

/* The finding's `waiters` are those whose waits hold up the rest. */
static void word_unanswered_waits(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const threads_t *roots = &finding->waiters;
    const char *wait = say_wait(roots->items[0]);
    FOR_EACH (root, *roots)
        if (!same_text(say_wait(*root), wait))
            wait = "outside OpenMP";
    wording->headline = SAY("%s %s %s, and %s wake %s", say_threads(report, roots),
                            by_count(roots->count, "waits", "wait"), wait, say_nobody_will(report),
                            by_count(roots->count, "it", "them"));
    wording->message = SAY("%s.", wording->headline);
    show_threads(wording, &finding->threads);
    wording->remedy = library_remedy(roots) ? library_remedy(roots) : FIRST_WAIT_REMEDY;
}

void word_blocked_forever(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    if (finding->reason == REASON_DOACROSS) {
        wording->headline = "a doacross loop waits for an iteration that never signals";
        wording->remedy = "Every iteration that another names in depend(sink) must reach `ordered "
                          "depend(source)`, and every thread of the team must enter the loop.";
    } else if (finding->reason == REASON_ORDERED) {
        wording->headline = "an ordered loop waits for a turn that never comes";
        wording->remedy =
            "Every thread of the team must enter the loop, and run its iterations to their "
            "end. If they do, remove any nowait between two ordered loops: libgomp can "
            "confuse their turns.";
    } else if (finding->waiters.count) {
        word_unanswered_waits(wording, finding);
        return;
    } else if (report->verdict == VERDICT_STALLED) {
        wording->headline = "none of the blocked threads can end the others' waits";
        wording->remedy = FIRST_WAIT_REMEDY;
    } else {
        wording->headline = "every thread that could end these waits is blocked too";
        wording->remedy = FIRST_WAIT_REMEDY;
    }
    wording->message =
        SAY("%s %s go on: %s.", say_threads(report, &finding->threads),
            report->verdict == VERDICT_STALLED ? "cannot" : "can never", wording->headline);
    show_threads(wording, &finding->threads);
}

const char *say_releaser(struct report *report, const struct finding *finding)
{
    if (finding->reason == REASON_HANDLER)
        return SAY("a signal handler (%s)", say_handlers(report));
    if (finding->threads.count)
        return say_threads(report, &finding->threads);
    FOR_EACH (thread, finding->waiters)
        if ((*thread)->wait && (*thread)->wait->sharing != SHARING_PRIVATE)
            return "another process";
    return "a thread or device not seen";
}

void word_outside_release(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    size_t count = finding->waiters.count;
    if (finding->reason == REASON_HANDLER)
        wording->remedy =
            "If no handler is meant to post the semaphore or wake the futex, this is a "
            "deadlock. Otherwise see why its signal has not come yet.";
    else
        wording->remedy =
            "If nothing outside is meant to unset the lock, fulfil the event or otherwise end the "
            "wait, this is a deadlock. Otherwise see why that has not happened yet.";
    wording->headline = SAY("%s %s blocked, and only %s might release %s",
                            say_threads(report, &finding->waiters), by_count(count, "is", "are"),
                            say_releaser(report, finding), by_count(count, "it", "them"));
    wording->message = SAY("%s.", wording->headline);
    if (!wording->is_explained) {
        show_threads(wording, &finding->waiters);
        show_holders(wording, &finding->waiters);
    }
    show_threads(wording, &finding->threads);
}

/* Whether a healthy program can show such waits for a while, until another thread ends them. */
static bool may_be_temporary(enum finding_kind kind)
{
    return kind == FINDING_BLOCKED_FOREVER || kind == FINDING_LOCK_NEVER_RELEASED
           || kind == FINDING_TASK_NEVER_COMPLETES || kind == FINDING_TASKS_STARVED
           || kind == FINDING_BLOCKED_IN_HANDLER || kind == FINDING_OUTSIDE_RELEASE;
}

void word_unconfirmed_stall(struct report *report)
{
    if (report->verdict != VERDICT_STALLED || !report->unconfirmed || !report->findings.count
        || !may_be_temporary(report->findings.items[0].kind))
        return;
    report->summary = SAY("at the one moment that was seen, %s", report->summary);
    report_append(report, &report->notes,
                  "This may be no hang: a healthy program looks the same while it waits for "
                  "another thread or a signal. To see whether the waits last, run ompstack on the "
                  "running process, or compare a later core.");
    FOR_EACH (finding, report->findings)
        if (may_be_temporary(finding->kind))
            finding->remedy = SAY("This applies only if the waits last. %s", finding->remedy);
}
