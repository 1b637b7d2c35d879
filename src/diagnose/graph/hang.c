/* SPDX-License-Identifier: MIT */
#include "hang.h"

#include <signal.h>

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
struct party {
    bool moves;
    bool waits_in_openmp;
};

static bool some_team_runs(const struct graph *graph)
{
    FOR_EACH (thread, graph->report->threads)
        if (graph_outlook(graph, thread) == OUTLOOK_FREE && thread_in_team(graph->report, thread))
            return true;
    return false;
}

/* A wait for a lock is no stall while another team is at work. */
static void join_party(const struct graph *graph, const struct report_thread *thread,
                       bool team_runs, struct party *party)
{
    party->moves |= !thread || graph_outlook(graph, thread) != OUTLOOK_WAITING
                    || thread_wait_has(thread, IS_BRIEF)
                    || (team_runs && thread_wait_has(thread, FOR_LOCK));
    party->waits_in_openmp |= thread && thread_wait_has(thread, IN_OPENMP);
}

static void find_stall(struct hang *hang)
{
    const struct graph *graph = &hang->graph;
    const struct report *report = graph->report;
    bool team_runs = some_team_runs(graph);
    struct party *parties = allocate(report->regions.count, sizeof *parties);
    size_t *outermost = allocate(report->regions.count, sizeof *outermost);
    for (size_t i = 0; i < report->regions.count; i++) {
        const struct report_region *region = &report->regions.items[i];
        outermost[i] = region->level > 1 && region->parent >= 0 ? outermost[region->parent] : i;
        parties[outermost[i]].moves |= !region->settled;
        FOR_EACH (lwp, region->members)
            join_party(graph, report_find_thread(report, *lwp), team_runs, &parties[outermost[i]]);
    }
    FOR_EACH (thread, report->threads) {
        struct party party = {0};
        if (thread->region >= 0)
            party = parties[outermost[thread->region]];
        else
            join_party(graph, thread, team_runs, &party);
        /* A team that could not be read may be at work. */
        party.moves |= thread->region < 0 && thread_wait_has(thread, FOR_TEAM | FOR_TASKS);
        if (!party.moves && party.waits_in_openmp)
            VECTOR_ADD(hang->stalled, thread);
        if (graph_outlook(graph, thread) == OUTLOOK_FREE && thread->state != STATE_IDLE)
            VECTOR_ADD(hang->releasers, thread);
    }
    /* An idle worker that is on its way to sleep releases nothing, and the next look will show
     * that. */
    FOR_EACH (thread, report->threads)
        if (!hang->releasers.count && thread->state == STATE_IDLE && !thread->blocked
            && !thread->unread && !thread->wait_unknown)
            hang->stalled.count = 0;
    free(outermost);
    free(parties);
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
    if (!report->signal)
        find_stall(hang);
    struct assumptions strict = {.ownership = OWNERSHIP_KEPT,
                                 .handlers_run = hang_useful_handlers(report) != 0};
    if (hang->stalled.count)
        hang->release = deadlocks(report, strict) ? RELEASE_NON_OWNER : RELEASE_THREAD;
}

void hang_free(struct hang *hang)
{
    graph_free(&hang->graph);
    free(hang->stalled.items);
    free(hang->releasers.items);
}
