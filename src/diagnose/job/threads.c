/* SPDX-License-Identifier: MIT */
#include "threads.h"

#include "diagnose/text/say.h"
#include "job.h"

enum { MAX_HOLDERS = 8 /* of the threads in MPI, those whose locks are described */ };

static bool is_in_mpi(const struct report_thread *thread)
{
    return thread_waits(thread, WAIT_MPI) && !thread->helper;
}

/* Whether a thread outside MPI is allowed to enter it now. */
static bool may_call(const struct rank_threads *threads, const struct report_thread *thread)
{
    enum thread_level level = threads->scratch.mpi->thread_level;
    if ((thread->helper && !thread->calls_back) || thread->state == STATE_IDLE)
        return false;
    return level == LEVEL_MULTIPLE || level == LEVEL_UNKNOWN || !threads->callers.count;
}

/* One that sleeps, and is in no team, may be a logger as well as the one that is to send. */
static bool is_bystander(const struct report *report, const struct report_thread *thread)
{
    return thread->lwp != report->pid && !thread_in_team(report, thread) && !thread->on_cpu
           && !thread->unread;
}

static bool has_lasted(const struct rank_threads *threads)
{
    double lasted_ms = threads->scratch.mpi->unchanged_ms;
    FOR_EACH (caller, threads->callers)
        lasted_ms = MAX(lasted_ms, caller->thread->wait->mpi.lasted_ms);
    return lasted_ms >= JOB_STALL_MS;
}

static enum grade grade_rest(struct rank_threads *threads, const struct graph *graph)
{
    struct report *report = &threads->scratch;
    if (!threads->callers.count && report->verdict != VERDICT_DEADLOCK)
        return report->verdict == VERDICT_STALLED ? GRADE_LASTED : GRADE_BUSY;
    enum grade doubtful =
        !threads->callers.count || has_lasted(threads) ? GRADE_LASTED : GRADE_SEEN;
    enum grade rest = report->threads_missing ? doubtful : GRADE_PROVEN;
    FOR_EACH (thread, report->threads) {
        enum outlook outlook = graph_outlook(graph, thread);
        if (outlook == OUTLOOK_STUCK || outlook == OUTLOOK_PARKED || !may_call(threads, thread))
            continue;
        /* One that waits for a bystander is no freer than that. */
        if (outlook == OUTLOOK_FREE && !is_bystander(report, thread))
            return GRADE_BUSY;
        if (outlook == OUTLOOK_FREE && !threads->bystander)
            threads->bystander =
                SAY("%s, which %s", say_thread(report, thread), say_doing(report, thread, 1));
        rest = doubtful;
    }
    return rest;
}

/* Those that wait for a lock of `holder`'s; or, for NULL, for anything but a caller's lock. */
static void show_held_up(struct rank_threads *threads, const struct graph *graph,
                         const struct report_thread *holder)
{
    struct report *report = &threads->scratch;
    threads_t held_up = {0};
    FOR_EACH (thread, report->threads) {
        if (graph_outlook(graph, thread) == OUTLOOK_FREE || thread->helper
            || !thread_wait_has(thread, IN_OPENMP | FOR_LOCK))
            continue;
        const struct report_thread *own = thread_holder(report, thread);
        bool wants_lock = thread_wait_has(thread, FOR_LOCK);
        if ((wants_lock && own && is_in_mpi(own) ? own : NULL) == holder)
            VECTOR_ADD(held_up, thread);
        threads->holds_up_lock |= wants_lock;
    }
    struct wording wording = {.report = report};
    show_threads(&wording, &held_up);
    FOR_EACH (line, wording.evidence)
        report_append(report, &threads->held_up,
                      holder ? SAY("%s, which %s holds", *line, say_thread(report, holder))
                             : *line);
    free(held_up.items);
}

/* The thread that says most about a rank that is not in MPI. */
static const struct report_thread *busiest(const struct report *report, const struct graph *graph)
{
    const struct report_thread *main_thread = report_main_thread(report);
    if (main_thread && graph_outlook(graph, main_thread) == OUTLOOK_FREE)
        return main_thread;
    FOR_EACH (thread, report->threads)
        if (graph_outlook(graph, thread) == OUTLOOK_FREE && !thread->helper
            && thread->state != STATE_IDLE)
            return thread;
    return main_thread;
}

static bool is_stopped(const struct report *report)
{
    FOR_EACH (finding, report->findings)
        if (finding->kind == FINDING_PROCESS_STOPPED && report->verdict == VERDICT_STALLED)
            return true;
    return false;
}

void rank_threads_study(struct rank_threads *threads, const struct report *original)
{
    *threads = (struct rank_threads){.scratch = *original, .are_halted = is_stopped(original)};
    struct report *report = &threads->scratch;
    report->arena = (struct arena){0};
    const struct report_thread *exiting = report_find_thread(report, report->exit_thread);
    if (exiting && !report->signal) {
        threads->rest = GRADE_BUSY;
        threads->is_exiting = true;
        threads->doing = SAY("is exiting%s", say_where(report, exiting));
        threads->all_doing = SAY("are exiting%s", say_where(report, exiting));
        return;
    }
    FOR_EACH (thread, report->threads) {
        if (!is_in_mpi(thread))
            continue;
        bool is_alone = thread->lwp == report->pid && !thread_in_team(report, thread);
        LIST_ADD(&report->arena, threads->callers,
                 (struct caller){thread, is_alone ? NULL : say_thread(report, thread),
                                 frames_top(thread) ? say_where(report, thread)
                                                    : say_frame(report, thread->wait->site)});
    }

    struct graph graph;
    graph_solve(&graph, report, (struct assumptions){.mpi_never_returns = true});
    threads->rest = threads->are_halted ? GRADE_LASTED : grade_rest(threads, &graph);
    for (size_t i = 0; i < MIN(threads->callers.count, MAX_HOLDERS); i++)
        show_held_up(threads, &graph, threads->callers.items[i].thread);
    if (threads->callers.count)
        show_held_up(threads, &graph, NULL);
    const struct report_thread *thread = busiest(report, &graph);
    threads->doing = thread ? say_doing(report, thread, 1) : "is not in MPI";
    threads->all_doing = thread ? say_doing(report, thread, 2) : "are not in MPI";
    graph_free(&graph);
}

void rank_threads_free(struct rank_threads *threads)
{
    arena_release(&threads->scratch.arena);
}
