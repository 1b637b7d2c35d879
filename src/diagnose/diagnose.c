/* SPDX-License-Identifier: MIT */
#include "diagnose.h"

#include "diagnose/rules/crashes.h"
#include "diagnose/rules/hangs.h"
#include "diagnose/rules/slowness.h"
#include "diagnose/text/hangs.h"
#include "diagnose/text/verdict.h"
#include "report/dying.h"
#include "util/text.h"

enum { MAX_EDGES = 64 /* of one wait, or a split team's would grow as its square */ };

/* Whether the threads in regions are known to run, or to wait for one that can. */
static bool teams_are_seen(const struct report *report, const struct graph *graph)
{
    size_t members = 0;
    size_t unseen = 0;
    FOR_EACH (thread, report->threads) {
        if (!thread_in_team(report, thread))
            continue;
        if (!thread->wait_unknown && graph_outlook(graph, thread) == OUTLOOK_FREE)
            return true;
        members++;
        unseen += thread->wait_unknown;
    }
    return members && !unseen;
}

static enum verdict choose_verdict(const struct report *report, const struct hang *hang)
{
    if (report_is_crash(report))
        return VERDICT_CRASH;
    if (hang->is_unproven)
        return VERDICT_UNKNOWN;
    if (hang->is_deadlock)
        return VERDICT_DEADLOCK;
    if (hang->release != RELEASE_NOT_NEEDED || report->suspension)
        return VERDICT_STALLED;
    if (report_has_active_region(report))
        return teams_are_seen(report, &hang->graph) ? VERDICT_RUNNING : VERDICT_UNKNOWN;
    if (report->active_samples > 0)
        return VERDICT_RUNNING;
    FOR_EACH (runtime, report->runtimes)
        if (runtime->examined && !report_may_miss_openmp(report))
            return VERDICT_IDLE;
    return VERDICT_UNKNOWN;
}

/* Threads with one need share one list. */
static void record_edges(struct report *report, const struct graph *graph)
{
    report_lwps_t *lists = allocate(graph->needs.count, sizeof *lists);
    for (size_t i = 0; i < graph->needs.count; i++) {
        const threads_t *awaited = &graph->needs.items[i].threads;
        LIST_ALLOCATE(&report->arena, lists[i], MIN(awaited->count, MAX_EDGES));
        for (size_t j = 0; j < lists[i].count; j++)
            lists[i].items[j] = awaited->items[j]->lwp;
    }
    FOR_EACH (thread, report->threads) {
        const struct need *need = graph_need(graph, thread);
        if (thread->wait)
            thread->wait->awaits = need ? lists[need - graph->needs.items] : (report_lwps_t){0};
    }
    free(lists);
}

/* A futex is known to be outside OpenMP only if libgomp could be read. */
static void reword_futex_waits(struct report *report)
{
    if (!report_may_miss_openmp(report))
        return;
    FOR_EACH (thread, report->threads)
        if (thread->wait && same_text(thread->wait->description, wait_kind_words(WAIT_FUTEX)))
            thread->wait->description = "on a futex";
}

void diagnose_report(struct report *report)
{
    if (report->facts == 0) {
        if (report->threads.count)
            report_append(report, &report->warnings,
                          "This release cannot diagnose the facts of this report, which keeps its "
                          "stored verdict.");
        return;
    }
    reword_futex_waits(report);
    struct diagnosis diagnosis = {.report = report};
    hang_find(&diagnosis.hang, report);
    find_crash_causes(&diagnosis);
    /* Where no thread may run, waits that could still end show nothing. */
    bool is_only_suspended = report->suspension && !diagnosis.hang.is_deadlock;
    if (!diagnosis.hang.is_unproven && !is_only_suspended)
        find_hang_causes(&diagnosis);
    if (report->suspension)
        FINDING_ADD(&diagnosis, .kind = FINDING_PROCESS_STOPPED);
    if (!report_is_crash(report) && !is_only_suspended)
        find_slowness(&diagnosis);

    report->verdict = choose_verdict(report, &diagnosis.hang);
    report->release = diagnosis.hang.doubt == DOUBT_HANDLERS || is_only_suspended
                          ? RELEASE_NOT_NEEDED
                          : diagnosis.hang.release;
    record_edges(report, &diagnosis.hang.graph);
    word_diagnosis(report, &diagnosis);
    word_unconfirmed_stall(report);

    FOR_EACH (finding, diagnosis.findings) {
        free(finding->threads.items);
        free(finding->waiters.items);
    }
    free(diagnosis.findings.items);
    hang_free(&diagnosis.hang);
}
