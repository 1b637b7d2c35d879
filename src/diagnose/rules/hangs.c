/* Why threads cannot go on.
   SPDX-License-Identifier: MIT */
#include "findings.h"

enum { MAX_LOCKS_SHOWN = 8, MAX_TASKS_SHOWN = 4 };

/* ---- Barriers, locks and tasks ---- */

static bool is_at_barrier(const thread_t *thread)
{
    return thread->wait.kind == gompd_wait_barrier;
}

static void find_mismatch(diagnosis_t *diagnosis, const region_t *region)
{
    bool inner =
        region->info.arrived_inner > 0 || choose_stuck(diagnosis, region, wait_is_at_inner_barrier);
    bool end =
        region->info.arrived_end > 0 || choose_stuck(diagnosis, region, wait_is_at_region_end);
    if (!inner || !end || region->info.in_transition != 0
        || choose_stuck(diagnosis, region, is_at_barrier) < 2)
        return;
    /* Cancelling leaves threads counted at a barrier that they have left. */
    size_t at_end = 0;
    FOR_EACH (thread, diagnosis->chosen)
        at_end += wait_is_at_region_end(*thread);
    if (at_end == diagnosis->chosen.count)
        return;

    hang_headline(diagnosis, "the threads of one team wait at different barriers");
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_BARRIER_MISMATCH, &diagnosis->chosen,
        SAY(diagnosis,
            "In %s, some threads have reached the end, while others wait for them at a barrier "
            "inside.",
            say_region(diagnosis, region)),
        region->info.cancelled == 1
            ? "The region was cancelled, which does not release a barrier in a function that it "
              "calls. Move the barrier or worksharing construct into the region's own text."
            : "Every thread of a team must reach the same barriers and worksharing constructs in "
              "the same order. Look for one under a condition, or after a break or return, that "
              "differs between threads.");
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
}

static bool leads_to_cycle(const snapshot_t *snapshot, const thread_t *thread)
{
    for (size_t steps = 0; thread && steps < snapshot->threads.count; steps++) {
        if (thread->in_cycle)
            return true;
        thread = thread_holder(snapshot, thread);
    }
    return false;
}

static const char *say_holder(diagnosis_t *diagnosis, const thread_t *thread)
{
    const struct report_wait *wait = thread_report(diagnosis->snapshot, thread)->wait;
    const thread_t *holder = thread_holder(diagnosis->snapshot, thread);
    if (!holder)
        return SAY(diagnosis, "%s is held by LWP %u, which has ended or was left behind by a fork",
                   say_object(wait), (unsigned)thread->wait.holder);
    return SAY(diagnosis, "%s is held by %s, which %s%s%s", say_object(wait),
               say_thread(diagnosis, holder), say_doing(diagnosis, holder, 1),
               wait && wait->held_from ? "; taken" : "",
               say_frame(diagnosis, wait ? wait->held_from : NULL));
}

static bool has_agent(const struct report *report)
{
    for (size_t i = 0; i < report->runtime_count; i++)
        if (report->runtimes[i].agent)
            return true;
    return false;
}

static void find_lost_locks(diagnosis_t *diagnosis)
{
    const snapshot_t *snapshot = diagnosis->snapshot;
    bool one_lock = true;
    bool holder_unknown = false;
    choose_none(diagnosis);
    FOR_EACH (thread, diagnosis->stuck)
        if (wait_is_for_lock(*thread) && !leads_to_cycle(snapshot, *thread))
            choose(diagnosis, *thread);
    if (!diagnosis->chosen.count)
        return;
    const thread_t *first = diagnosis->chosen.items[0];
    FOR_EACH (thread, diagnosis->chosen) {
        one_lock &= (*thread)->wait.address == first->wait.address;
        holder_unknown |= !(*thread)->wait.holder;
    }
    const struct report_wait *wait = thread_report(snapshot, first)->wait;
    const char *what = one_lock && wait ? wait->description : "for locks";
    const char *summary = SAY(diagnosis, "%s %s %s, which no thread that can run will release",
                              say_threads(diagnosis, &diagnosis->chosen),
                              by_count(diagnosis->chosen.count, "waits", "wait"), what);
    hang_headline(diagnosis, summary);
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_LOCK_NEVER_RELEASED, &diagnosis->chosen, SAY(diagnosis, "%s.", summary),
        SAY(diagnosis, "%s%s",
            first->wait.kind == gompd_wait_critical && one_lock
                ? "Look for a critical section entered again from inside one of the same name, or "
                  "for a barrier or another lock within it."
                : "Look for a path that does not unset a lock, for locks taken twice or in "
                  "different orders, and for one that was never initialised.",
            holder_unknown && !has_agent(diagnosis->report)
                ? " libgomp records no holder: run the program under `ompstack run` to see who "
                  "took it, and where."
                : ""));
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);

    table_t shown = {0};
    FOR_EACH (thread, diagnosis->chosen)
        if ((*thread)->wait.holder && shown.count < MAX_LOCKS_SHOWN
            && table_get(&shown, (*thread)->wait.address) < 0) {
            snapshot_put(diagnosis->snapshot, &shown, (*thread)->wait.address, 0);
            finding_show(diagnosis, finding, say_holder(diagnosis, *thread));
        }
    table_free(&shown);
}

static bool waits_for_event(const thread_t *thread)
{
    return thread->wait.kind == gompd_wait_event;
}

static bool waits_for_tasks(const thread_t *thread)
{
    return thread->wait.kind >= gompd_wait_taskwait && thread->wait.kind <= gompd_wait_event;
}

static void show_unfinished_tasks(diagnosis_t *diagnosis, struct report_finding *finding,
                                  const region_t *region)
{
    const struct report *report = diagnosis->report;
    report_index_t index = (report_index_t)(region - diagnosis->snapshot->regions.items);
    size_t lines = 0;
    for (size_t i = 0; i < report->task_count && lines < MAX_TASKS_SHOWN; i++)
        if (report->tasks[i].region == index && report->tasks[i].state == TASK_DETACHED) {
            finding_show(diagnosis, finding,
                         SAY(diagnosis, "task %zu%s has run its body, and waits for its event",
                             i + 1, say_frame(diagnosis, report->tasks[i].body)));
            lines++;
        }
    lines = 0;
    for (size_t i = 0; i < report->dependence_count && lines < MAX_TASKS_SHOWN; i++) {
        const struct report_dependence *link = &report->dependences[i];
        if (link->predecessor < 0 || report->tasks[link->predecessor].region != index
            || report->tasks[link->predecessor].state != TASK_DETACHED)
            continue;
        finding_show(diagnosis, finding,
                     SAY(diagnosis, "task %d%s cannot start before task %d%s", link->task + 1,
                         say_frame(diagnosis, report->tasks[link->task].body),
                         link->predecessor + 1,
                         link->name ? SAY(diagnosis, ", by depend(%s)", link->name) : ""));
        lines++;
    }
}

static void find_lost_events(diagnosis_t *diagnosis, const region_t *region)
{
    bool detached = region->info.tasks_detached > 0;
    if (diagnosis->graph.anyone_runs
        || !(choose_stuck(diagnosis, region, detached ? waits_for_tasks : waits_for_event)
             || (detached && region->info.awaits_tasks == 1
                 && choose_stuck(diagnosis, region, is_at_barrier))))
        return;
    hang_headline(diagnosis, "a detached task's event is never fulfilled");
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_TASK_NEVER_COMPLETES, &diagnosis->chosen,
        SAY(diagnosis,
            "A detached task of %s is not complete until its event is fulfilled, and no thread "
            "that could do that can run.",
            say_region(diagnosis, region)),
        "Call omp_fulfill_event on every path, from code that does not itself wait for the task "
        "or depend on it.");
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
    show_unfinished_tasks(diagnosis, finding, region);
}

/* ---- The rest ---- */

static void report_unexplained(diagnosis_t *diagnosis)
{
    const char *summary = "every thread that could end these waits is blocked too";
    const char *remedy = "Find the wait that should have ended first, and the thread that was to "
                         "end it.";
    FOR_EACH (thread, diagnosis->stuck) {
        ompd_word_t kind = (*thread)->wait.kind;
        if (kind == gompd_wait_doacross) {
            summary = "a doacross loop waits for an iteration that never signals";
            remedy = "Every iteration that another names in depend(sink) must reach `ordered "
                     "depend(source)`, and every thread of the team must enter the loop.";
        } else if (kind == gompd_wait_ordered) {
            summary = "an ordered loop waits for a turn that never comes";
            remedy = "Every thread of the team must enter the loop, and run its iterations to "
                     "their end. If they do, remove any nowait between two ordered loops: libgomp "
                     "can confuse their turns.";
        }
    }
    hang_headline(diagnosis, summary);
    struct report_finding *finding =
        finding_add(diagnosis, FINDING_BLOCKED_FOREVER, &diagnosis->stuck,
                    SAY(diagnosis, "%s can never go on: %s.",
                        say_threads(diagnosis, &diagnosis->stuck), summary),
                    remedy);
    finding_show_threads(diagnosis, finding, &diagnosis->stuck);
}

static void report_stall(diagnosis_t *diagnosis)
{
    const threads_t *stalled = &diagnosis->stalled;
    const threads_t *releasers = &diagnosis->releasers;
    const char *summary =
        SAY(diagnosis, "%s %s blocked, and only %s might release %s",
            say_threads(diagnosis, stalled), by_count(stalled->count, "is", "are"),
            releasers->count ? say_threads(diagnosis, releasers) : "a thread or device not seen",
            by_count(stalled->count, "it", "them"));
    hang_headline(diagnosis, summary);
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_OUTSIDE_RELEASE, releasers, SAY(diagnosis, "%s.", summary),
        "If nothing outside is meant to unset the lock, fulfil the event or otherwise end the "
        "wait, this is a deadlock. Otherwise see why that has not happened yet.");
    finding_show_threads(diagnosis, finding, stalled);
    finding_show_threads(diagnosis, finding, releasers);
}

static void for_each_region(diagnosis_t *diagnosis,
                            void (*find)(diagnosis_t *diagnosis, const region_t *region))
{
    FOR_EACH (region, diagnosis->snapshot->regions)
        if (diagnosis->stuck.count)
            find(diagnosis, region);
}

void find_hang_causes(diagnosis_t *diagnosis)
{
    find_absent_threads(diagnosis);
    find_cycles(diagnosis);
    for_each_region(diagnosis, find_mismatch);
    find_lost_locks(diagnosis);
    for_each_region(diagnosis, find_lost_events);
    if (diagnosis->stuck.count && !diagnosis->hang_summary)
        report_unexplained(diagnosis);
    if (diagnosis->stalled.count)
        report_stall(diagnosis);
}
