/* Why threads cannot go on.
   SPDX-License-Identifier: MIT */
#include "findings.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CYCLES = 16, MAX_CYCLE_LINES = 16, MAX_LOCKS_SHOWN = 8, MAX_TASKS_SHOWN = 4 };

static void headline(diagnosis_t *diagnosis, const char *summary)
{
    if (!diagnosis->hang_summary)
        diagnosis->hang_summary = summary;
}

/* Chooses the stuck threads that pass the test and whose innermost region this is. */
static size_t choose_stuck(diagnosis_t *diagnosis, const region_t *region,
                           bool (*test)(const thread_t *thread))
{
    choose_none(diagnosis);
    FOR_EACH (member, region->members) {
        thread_t *thread = snapshot_thread(diagnosis->snapshot, member->lwp);
        if (thread && thread->fate == fate_stuck
            && thread_region(diagnosis->snapshot, thread) == region && test(thread))
            choose(diagnosis, thread);
    }
    return diagnosis->chosen.count;
}

/* ---- Members that do not exist ---- */

static const char *say_members(diagnosis_t *diagnosis, const region_t *region,
                               gompd_presence_t presence)
{
    uint32_t *numbers = report_alloc(diagnosis->report, region->members.count, sizeof *numbers);
    size_t count = 0;
    FOR_EACH (member, region->members)
        if (numbers && member->presence == presence)
            numbers[count++] = (uint32_t)member->thread_num;
    return SAY(diagnosis, "%s %s", by_count(count, "thread", "threads"),
               say_numbers(diagnosis, numbers, count));
}

static bool is_python(const inspect_session_t *session)
{
    FOR_EACH (module, session->modules) {
        const char *name = basename(module->path);
        if (strncmp(name, "python", strlen("python")) == 0
            || strncmp(name, "libpython", strlen("libpython")) == 0)
            return true;
    }
    return false;
}

static const char *fork_remedy(diagnosis_t *diagnosis, const region_t *region)
{
    enum { FIRST_WITH_PAUSE = 9 };
    bool can_pause = diagnosis->report->runtimes[region->runtime].gcc_major >= FIRST_WITH_PAUSE;
    return SAY(diagnosis,
               "%s%s Failing that, keep the child to one thread with omp_set_num_threads(1), or "
               "both processes with OMP_NUM_THREADS=1; a num_threads clause overrides these.",
               is_python(diagnosis->snapshot->session)
                   ? "Start the child without fork: multiprocessing.set_start_method(\"spawn\"), "
                     "or \"forkserver\". Or fork before the first call into OpenMP code."
                   : "Fork before the first parallel region, or exec in the child.",
               can_pause ? " Or call omp_pause_resource_all(omp_pause_soft) just before the fork: "
                           "it ends the workers, and each process then starts its own."
                         : "");
}

static void report_fork(diagnosis_t *diagnosis, const region_t *region, size_t lost)
{
    const char *members = say_members(diagnosis, region, gompd_member_lost_in_fork);
    headline(diagnosis, "this process was forked after a parallel region, and its team waits for "
                        "threads that only the parent has");
    report_finding_t *finding = finding_add(
        diagnosis, report_fork_after_parallel, &diagnosis->chosen,
        SAY(diagnosis,
            "%s waits for %s, which %s only in the parent process. libgomp keeps its workers "
            "from one region to the next; fork copies its record of them, but not the threads.",
            say_region(diagnosis, region), members, by_count(lost, "exists", "exist")),
        fork_remedy(diagnosis, region));
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
    size_t threads = diagnosis->snapshot->threads.count;
    finding_show(diagnosis, finding,
                 SAY(diagnosis, "the team has %d members, but the process has %zu %s",
                     (int)region->info.team_size, threads, by_count(threads, "thread", "threads")));
}

static void report_exit(diagnosis_t *diagnosis, const region_t *region, size_t gone)
{
    headline(diagnosis, "a team waits for a thread that has ended");
    report_finding_t *finding = finding_add(
        diagnosis, report_missing_thread, &diagnosis->chosen,
        SAY(diagnosis, "%s waits for %s, which %s ended without leaving the team.",
            say_region(diagnosis, region), say_members(diagnosis, region, gompd_member_exited),
            by_count(gone, "has", "have")),
        "libgomp cannot replace a thread. Look for pthread_exit or pthread_cancel in what this "
        "region, or an earlier one, calls; leave a region by its end or with `omp cancel`.");
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
}

static bool waits_for_team(const thread_t *thread)
{
    ompd_word_t kind = thread->wait.kind;
    return kind == gompd_wait_barrier || kind == gompd_wait_team_change
           || kind == gompd_wait_ordered || kind == gompd_wait_doacross;
}

static void find_absent_members(diagnosis_t *diagnosis, const region_t *region)
{
    size_t lost = region_count_members(region, gompd_member_lost_in_fork);
    size_t gone = region_count_members(region, gompd_member_exited);
    if (!(lost || gone) || !choose_stuck(diagnosis, region, waits_for_team))
        return;
    if (lost)
        report_fork(diagnosis, region, lost);
    else
        report_exit(diagnosis, region, gone);
}

/* ---- Cycles ---- */

/* "thread 1 waits for lock b in f at x.c:9, held by thread 2, which took it in g at x.c:4". */
static const char *say_link(diagnosis_t *diagnosis, const thread_t *thread, const thread_t *next)
{
    const report_wait_t *wait = thread_report(diagnosis->snapshot, thread)->wait;
    const char *start =
        SAY(diagnosis, "%s %s", say_thread(diagnosis, thread), say_doing(diagnosis, thread, 1));
    const char *other = next == thread ? "itself" : say_thread(diagnosis, next);
    if (!wait_is_for_lock(thread))
        return SAY(diagnosis, "%s, for %s", start, other);
    if (!wait || !wait->held_from)
        return SAY(diagnosis, "%s, held by %s", start, other);
    return SAY(diagnosis, "%s, held by %s, taken%s", start, other,
               say_frame(diagnosis, wait->held_from));
}

static const char *cycle_remedy(const threads_t *cycle)
{
    const thread_t *first = cycle->items[0];
    bool has_lock = false;
    bool has_other = false;
    FOR_EACH (thread, *cycle)
        *(wait_is_for_lock(*thread) ? &has_lock : &has_other) = true;
    if (cycle->count == 1 && first->wait.kind == gompd_wait_critical)
        return "A critical section cannot be entered again from inside. Give the inner one another "
               "name, or use a nest lock.";
    if (cycle->count == 1 && first->wait.kind == gompd_wait_lock)
        return "Unset the lock on every path before setting it again, or make it a nest lock.";
    if (cycle->count == 1 && has_lock)
        return "Release it before taking it again: a nest lock belongs to one task, and a pthread "
               "mutex is not recursive by default.";
    if (!has_other)
        return "Take the locks in the same order in every thread.";
    if (has_lock)
        return "Release the lock before waiting for other threads: do not hold one across a "
               "barrier, a taskwait, an ordered region or a join.";
    return "One of these threads must not wait for the other here.";
}

static const char *say_object(const report_wait_t *wait)
{
    return !wait || !wait->name ? "a lock" : wait->name;
}

static void report_cycle(diagnosis_t *diagnosis, const threads_t *cycle)
{
    const thread_t *first = cycle->items[0];
    const char *who = say_threads(diagnosis, cycle);
    const char *summary = cycle->count == 1
                              ? SAY(diagnosis, "%s waits for %s, which it holds itself", who,
                                    say_object(thread_report(diagnosis->snapshot, first)->wait))
                              : SAY(diagnosis, "%s wait for each other", who);
    if (first->fate == fate_stuck)
        headline(diagnosis, summary);

    /* The message stands alone, for scripts that show nothing else. */
    const char *locks = NULL;
    FOR_EACH (thread, *cycle) {
        const report_wait_t *wait = thread_report(diagnosis->snapshot, *thread)->wait;
        if (cycle->count > 1 && wait && thread - cycle->items < MAX_LOCKS_SHOWN)
            locks = SAY(diagnosis, "%s %s %s", locks ? SAY(diagnosis, "%s,", locks) : ":",
                        say_thread(diagnosis, *thread), wait->description);
    }
    report_finding_t *finding =
        finding_add(diagnosis, report_wait_cycle, cycle,
                    SAY(diagnosis, "%s%s.%s", summary, locks ? locks : "",
                        first->fate == fate_stuck
                            ? ""
                            : " Only a thread that unsets a lock that it does not hold, which "
                              "OpenMP forbids but libgomp allows, could end this."),
                    cycle_remedy(cycle));
    for (size_t i = 0; i < cycle->count && i < MAX_CYCLE_LINES; i++)
        finding_show(diagnosis, finding,
                     say_link(diagnosis, cycle->items[i], cycle->items[(i + 1) % cycle->count]));

    choose_none(diagnosis);
    FOR_EACH (thread, *cycle)
        (*thread)->in_cycle = true;
    FOR_EACH (thread, diagnosis->snapshot->threads) {
        const thread_t *holder = thread_holder(diagnosis->snapshot, thread);
        if (!thread->in_cycle && thread->fate != fate_free && holder && holder->in_cycle
            && wait_is_for_lock(thread)) {
            thread->in_cycle = true;
            choose(diagnosis, thread);
        }
    }
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
}

/* A cycle of barriers alone is a mismatch, so each search starts at a wait with a holder. */
static void find_cycles(diagnosis_t *diagnosis)
{
    threads_t cycle = {0};
    size_t found = 0;
    FOR_EACH (thread, diagnosis->snapshot->threads)
        if (found < MAX_CYCLES && !thread->in_cycle && thread->wait.holder
            && graph_find_cycle(&diagnosis->graph, thread, &cycle)) {
            report_cycle(diagnosis, &cycle);
            found++;
        }
    free(cycle.items);
}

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

    headline(diagnosis, "the threads of one team wait at different barriers");
    report_finding_t *finding = finding_add(
        diagnosis, report_barrier_mismatch, &diagnosis->chosen,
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
    const report_wait_t *wait = thread_report(diagnosis->snapshot, thread)->wait;
    const thread_t *holder = thread_holder(diagnosis->snapshot, thread);
    if (!holder)
        return SAY(diagnosis, "%s is held by LWP %u, which has ended or was left behind by a fork",
                   say_object(wait), (unsigned)thread->wait.holder);
    return SAY(diagnosis, "%s is held by %s, which %s%s%s", say_object(wait),
               say_thread(diagnosis, holder), say_doing(diagnosis, holder, 1),
               wait && wait->held_from ? "; taken" : "",
               say_frame(diagnosis, wait ? wait->held_from : NULL));
}

static bool has_agent(const report_process_t *report)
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
    const report_wait_t *wait = thread_report(snapshot, first)->wait;
    const char *what = one_lock && wait ? wait->description : "for locks";
    const char *summary = SAY(diagnosis, "%s %s %s, which no thread that can run will release",
                              say_threads(diagnosis, &diagnosis->chosen),
                              by_count(diagnosis->chosen.count, "waits", "wait"), what);
    headline(diagnosis, summary);
    report_finding_t *finding = finding_add(
        diagnosis, report_lock_never_released, &diagnosis->chosen, SAY(diagnosis, "%s.", summary),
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

static void show_unfinished_tasks(diagnosis_t *diagnosis, report_finding_t *finding,
                                  const region_t *region)
{
    const report_process_t *report = diagnosis->report;
    report_index_t index = (report_index_t)(region - diagnosis->snapshot->regions.items);
    size_t lines = 0;
    for (size_t i = 0; i < report->task_count && lines < MAX_TASKS_SHOWN; i++)
        if (report->tasks[i].region == index && report->tasks[i].state == report_task_detached) {
            finding_show(diagnosis, finding,
                         SAY(diagnosis, "task %zu%s has run its body, and waits for its event",
                             i + 1, say_frame(diagnosis, report->tasks[i].body)));
            lines++;
        }
    lines = 0;
    for (size_t i = 0; i < report->dependence_count && lines < MAX_TASKS_SHOWN; i++) {
        const report_dependence_t *link = &report->dependences[i];
        if (link->predecessor < 0 || report->tasks[link->predecessor].region != index
            || report->tasks[link->predecessor].state != report_task_detached)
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
    headline(diagnosis, "a detached task's event is never fulfilled");
    report_finding_t *finding = finding_add(
        diagnosis, report_task_never_completes, &diagnosis->chosen,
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
                     "their end.";
        }
    }
    headline(diagnosis, summary);
    report_finding_t *finding = finding_add(diagnosis, report_blocked_forever, &diagnosis->stuck,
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
    headline(diagnosis, summary);
    report_finding_t *finding = finding_add(
        diagnosis, report_outside_release, releasers, SAY(diagnosis, "%s.", summary),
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
    for_each_region(diagnosis, find_absent_members);
    find_cycles(diagnosis);
    for_each_region(diagnosis, find_mismatch);
    find_lost_locks(diagnosis);
    for_each_region(diagnosis, find_lost_events);
    if (diagnosis->stuck.count && !diagnosis->hang_summary)
        report_unexplained(diagnosis);
    if (diagnosis->stalled.count)
        report_stall(diagnosis);
}
