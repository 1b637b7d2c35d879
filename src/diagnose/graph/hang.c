/* SPDX-License-Identifier: MIT */
#include "hang.h"

#include <signal.h>

#include "report/other_runtime.h"

#define SIGNAL_BIT(signal) BIT((signal)-1)

uint64_t hang_useful_handlers(const struct report *report)
{
    enum { GLIBC_CANCEL = 32, GLIBC_SETXID = 33 };
    const uint64_t faults = SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT)
                            | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSEGV)
                            | SIGNAL_BIT(SIGSYS);
    /* gfortran catches these, in order to print a backtrace and die. */
    const uint64_t gfortran =
        faults | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGXCPU) | SIGNAL_BIT(SIGXFSZ);
    uint64_t useless = (report->handlers & gfortran) == gfortran ? gfortran : faults;
    return report->handlers & ~(useless | SIGNAL_BIT(GLIBC_CANCEL) | SIGNAL_BIT(GLIBC_SETXID));
}

/* ---- Stalls ---- */

/* An outermost team with all that is nested in it, or a thread in serial code. */
struct group {
    bool moves;
    bool waits_in_openmp;
    bool waits_for_process; /* a member does, so that it is merely late if others wait for it */
};

/* The graph takes such a thread to be running. */
static bool waits_for_process(const struct graph *graph, const struct report_thread *thread)
{
    return graph_outlook(graph, thread) == OUTLOOK_FREE && thread->blocked && !thread->woke
           && !thread->unread && thread->wait && !thread->wait->timed
           && thread->wait->sharing != SHARING_PRIVATE && !thread_waits(thread, WAIT_UNKNOWN)
           && !thread_waits(thread, WAIT_MPI);
}

static bool some_team_runs(const struct graph *graph)
{
    FOR_EACH (thread, graph->report->threads)
        if (graph_outlook(graph, thread) == OUTLOOK_FREE && thread_in_team(graph->report, thread)
            && !waits_for_process(graph, thread))
            return true;
    return false;
}

/* A wait for a lock is no stall while another team is at work. */
static void add_to_group(const struct graph *graph, const struct report_thread *thread,
                         bool team_runs, struct group *group)
{
    if (thread && waits_for_process(graph, thread)) {
        group->waits_for_process = true;
        return;
    }
    group->moves |= !thread || graph_outlook(graph, thread) != OUTLOOK_WAITING
                    || thread_wait_has(thread, IS_BRIEF)
                    || (team_runs && thread_wait_has(thread, FOR_LOCK));
    group->waits_in_openmp |= thread && thread_wait_has(thread, IN_OPENMP);
}

/* Serial code that waits outside OpenMP is as a rule just idle, but not if it waits for itself. */
static bool main_thread_blocks_itself(const struct graph *graph, const struct report_thread *thread)
{
    const struct need *need = graph_need(graph, thread);
    return thread->lwp == graph->report->pid && need
           && (need->reaches_cycle || thread_waits_for_lock_in_handler(thread));
}

static bool stalls(const struct graph *graph, const struct report_thread *thread,
                   struct group group)
{
    if (group.moves)
        return false;
    if (group.waits_in_openmp)
        return !group.waits_for_process;
    return thread_in_team(graph->report, thread) || main_thread_blocks_itself(graph, thread);
}

static bool helper_may_release(const struct graph *graph, const threads_t *stalled)
{
    FOR_EACH (thread, *stalled) {
        const struct need *need = graph_need(graph, *thread);
        if (need && need->kind == NEED_ANYONE)
            return true;
    }
    return false;
}

static void add_releasers(struct hang *hang, bool with_helpers)
{
    const struct graph *graph = &hang->graph;
    FOR_EACH (thread, graph->report->threads)
        if (graph_outlook(graph, thread) == OUTLOOK_FREE && thread->state != STATE_IDLE
            && (with_helpers || !thread->helper)
            && !(thread_in_team(graph->report, thread) && waits_for_process(graph, thread)))
            VECTOR_ADD(hang->releasers, thread);
}

static void find_releasers(struct hang *hang)
{
    add_releasers(hang, helper_may_release(&hang->graph, &hang->stalled));
    if (!hang->releasers.count) /* then a helper might wake one of the program's threads */
        add_releasers(hang, true);
}

/* The teams of LLVM's or Intel's runtime are not known, so all its threads count as one. */
static struct group other_runtime_group(const struct graph *graph, bool team_runs)
{
    struct group group = {0};
    FOR_EACH (thread, graph->report->threads)
        if (other_runtime_has(graph->report, thread) && !thread_is_docked(thread))
            add_to_group(graph, thread, team_runs, &group);
    return group;
}

static void find_stall(struct hang *hang)
{
    const struct graph *graph = &hang->graph;
    const struct report *report = graph->report;
    bool team_runs = some_team_runs(graph);
    struct group *groups = allocate(report->regions.count, sizeof *groups);
    size_t *outermost = allocate(report->regions.count, sizeof *outermost);
    for (size_t i = 0; i < report->regions.count; i++) {
        const struct report_region *region = &report->regions.items[i];
        outermost[i] = region->level > 1 && region->parent >= 0 ? outermost[region->parent] : i;
        groups[outermost[i]].moves |= !region->settled;
        FOR_EACH (lwp, region->members)
            add_to_group(graph, report_find_thread(report, *lwp), team_runs, &groups[outermost[i]]);
    }
    struct group others = other_runtime_group(graph, team_runs);
    FOR_EACH (thread, report->threads) {
        struct group group = {0};
        if (thread->region >= 0)
            group = groups[outermost[thread->region]];
        else if (other_runtime_has(report, thread) && !thread_is_docked(thread))
            group = others;
        else
            add_to_group(graph, thread, team_runs, &group);
        /* A team that could not be read may be at work. */
        group.moves |= thread->region < 0 && thread_wait_has(thread, FOR_TEAM | FOR_TASKS);
        if (stalls(graph, thread, group))
            VECTOR_ADD(hang->stalled, thread);
    }
    find_releasers(hang);
    /* An idle worker that is still on its way to sleep is no releaser.  With no other, the stall is
       left for the next look, which will find it asleep. */
    FOR_EACH (thread, report->threads)
        if (!hang->releasers.count && thread->state == STATE_IDLE && !thread->blocked
            && !thread->unread && !thread->wait_unknown)
            hang->stalled.count = 0;
    free(outermost);
    free(groups);
}

/* ---- Certainty ---- */

static bool deadlocks(const struct report *report, struct assumptions assumptions)
{
    struct graph graph;
    graph_solve(&graph, report, assumptions);
    bool found = graph.deadlocked.count > 0;
    graph_free(&graph);
    return found;
}

static bool sharing_is_unknown(const struct report *report)
{
    FOR_EACH (thread, report->threads)
        if (thread->blocked && thread->wait && thread->wait->sharing == SHARING_UNKNOWN)
            return true;
    return false;
}

static bool may_be_only_interrupted(const struct report *report)
{
    FOR_EACH (thread, report->threads)
        if (thread->woke && thread_wait_has(thread, HANDLER_MAY_END))
            return hang_useful_handlers(report)
                   && deadlocks(report, (struct assumptions){.only_interrupted = true});
    return false;
}

static void weigh_deadlock(struct hang *hang, const struct report *report)
{
    bool handlers_run = hang_useful_handlers(report) != 0;
    bool handler_ends_it = !deadlocks(report, (struct assumptions){.handlers_run = true});
    if (handler_ends_it && handlers_run) {
        hang->release = RELEASE_HANDLER;
        return;
    }
    hang->is_deadlock = true;
    if (handler_ends_it && !report->has_handlers)
        hang->doubt = DOUBT_HANDLERS;
    if (handlers_run) { /* leave out those that a handler could release */
        graph_free(&hang->graph);
        graph_solve(&hang->graph, report, (struct assumptions){.handlers_run = true});
    }
    struct assumptions lenient = {.ownership = OWNERSHIP_BROKEN, .handlers_run = handlers_run};
    hang->release = deadlocks(report, lenient) ? RELEASE_NOTHING : RELEASE_NON_OWNER;
}

/* Serial code may use a mutex as a gate for as long as it likes. */
static bool involves_openmp(const struct report *report, const threads_t *threads)
{
    FOR_EACH (thread, *threads)
        if (thread_in_team(report, *thread) || thread_wait_has(*thread, IN_OPENMP))
            return true;
    return false;
}

void hang_find(struct hang *hang, const struct report *report)
{
    *hang = (struct hang){.is_unproven = report->torn && report->unconfirmed};
    graph_solve(&hang->graph, report, (struct assumptions){0});
    if (hang->is_unproven)
        return;
    if (hang->graph.deadlocked.count) {
        weigh_deadlock(hang, report);
        hang->stuck = hang->graph.deadlocked;
        return;
    }
    if (sharing_is_unknown(report)
        && deadlocks(report, (struct assumptions){.memory_is_private = true}))
        hang->doubt = DOUBT_SHARING;
    else if (may_be_only_interrupted(report))
        hang->doubt = DOUBT_WAKING;
    if (!report->signal)
        find_stall(hang);
    struct assumptions strict = {.ownership = OWNERSHIP_KEPT,
                                 .handlers_run = hang_useful_handlers(report) != 0};
    if (hang->stalled.count)
        hang->release = involves_openmp(report, &hang->stalled) && deadlocks(report, strict)
                            ? RELEASE_NON_OWNER
                            : RELEASE_THREAD;
}

/* Keeps, of the deadlocked threads, the stalled ones and those that they await.  The others are
   stuck only by the assumption that no bystander acts. */
static void keep_involved(struct graph *graph, const threads_t *stalled, struct map *involved)
{
    threads_t queue = {0};
    struct map expanded = {0}; /* needs, which a whole team may share */
    FOR_EACH (thread, *stalled)
        VECTOR_ADD(queue, *thread);
    for (size_t i = 0; i < queue.count; i++) {
        const struct need *need = graph_need(graph, queue.items[i]);
        if (!need || !map_add(&expanded, (uintptr_t)need))
            continue;
        FOR_EACH (awaited, need->threads)
            if (map_add(involved, (*awaited)->lwp))
                VECTOR_ADD(queue, *awaited);
    }
    size_t kept = 0;
    FOR_EACH (thread, graph->deadlocked)
        if (map_get(involved, (*thread)->lwp))
            graph->deadlocked.items[kept++] = *thread;
    graph->deadlocked.count = kept;
    map_clear(&expanded, NULL);
    free(queue.items);
}

void hang_without_bystanders(struct hang *supposed, const struct hang *hang)
{
    const threads_t *blocked = hang_waiters(hang);
    struct map insiders = {0};
    FOR_EACH (thread, *blocked)
        map_add(&insiders, (*thread)->lwp);
    *supposed = (struct hang){0};
    graph_solve(&supposed->graph, hang->graph.report,
                (struct assumptions){.insiders = &insiders, .memory_is_private = true});
    keep_involved(&supposed->graph, blocked, &insiders);
    supposed->stuck = supposed->graph.deadlocked;
    supposed->is_deadlock = supposed->stuck.count > 0;
    map_clear(&insiders, NULL);
}

void hang_free(struct hang *hang)
{
    graph_free(&hang->graph);
    free(hang->stalled.items);
    free(hang->releasers.items);
}
