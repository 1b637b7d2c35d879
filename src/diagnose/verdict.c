/* Weighs the wait graph and the findings, and says what state the process is in.
   SPDX-License-Identifier: MIT */
#include "diagnose/rules/findings.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SECOND_LOOKS = 3,
    MAX_EDGES = 64, /* of one wait, or a split team's would grow as its square */
    LAST_SIGNAL = 64
};

static void note(diagnosis_t *diagnosis, const char *sentence)
{
    report_append(diagnosis->report, &diagnosis->report->notes, say_capital(diagnosis, sentence));
}

/* ---- Deadlock or stall ---- */

static void find_releasers(diagnosis_t *diagnosis)
{
    FOR_EACH (thread, diagnosis->snapshot->threads)
        if (thread->fate == fate_free && !thread->info.idle)
            threads_add(diagnosis->snapshot, &diagnosis->releasers, thread);
}

static void solve(diagnosis_t *diagnosis)
{
    graph_free(&diagnosis->graph);
    graph_solve(&diagnosis->graph, diagnosis->snapshot);
    diagnosis->stuck.count = diagnosis->stalled.count = diagnosis->releasers.count = 0;
    graph_find_deadlock(&diagnosis->graph, &diagnosis->stuck);
    if (diagnosis->stuck.count || diagnosis->report->signal)
        return;
    graph_find_stall(&diagnosis->graph, &diagnosis->stalled);
    find_releasers(diagnosis);
}

static bool confirmed(diagnosis_t *diagnosis)
{
    if (diagnosis->stuck.count)
        return diagnosis->report->signal
               || confirm_waits(diagnosis->snapshot, &diagnosis->stuck, NULL);
    return !diagnosis->stalled.count
           || confirm_waits(diagnosis->snapshot, &diagnosis->stalled, &diagnosis->releasers);
}

/* A crash handler may park its thread on a futex, which is no part of a deadlock. */
static void excuse_crashed_thread(snapshot_t *snapshot)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->lwp == snapshot->report->signal_thread && thread->in_handler)
            thread->doubted = true;
}

/* A thread that has moved counts as running, which may leave a smaller deadlock. */
static void solve_and_confirm(diagnosis_t *diagnosis)
{
    for (int looks = 0; looks < MAX_SECOND_LOOKS; looks++) {
        solve(diagnosis);
        if (confirmed(diagnosis))
            return;
    }
    FOR_EACH (thread, diagnosis->snapshot->threads)
        thread->doubted = true;
    solve(diagnosis);
}

static void record_edges(diagnosis_t *diagnosis)
{
    const graph_t *graph = &diagnosis->graph;
    struct report_lwps *lists = report_alloc(diagnosis->report, graph->needs.count, sizeof *lists);
    FOR_EACH (thread, diagnosis->snapshot->threads) {
        struct report_wait *wait =
            (struct report_wait *)thread_report(diagnosis->snapshot, thread)->wait;
        const need_t *need = graph_need(graph, thread);
        if (!wait || !need || !lists)
            continue;
        if (!lists[thread->need].items)
            lists[thread->need] = lwps_of(diagnosis, &need->threads);
        wait->awaits = lists[thread->need];
        if (wait->awaits.count > MAX_EDGES)
            wait->awaits.count = MAX_EDGES;
    }
}

#define BIT_OF(signal) (UINT64_C(1) << ((signal)-1))

/* The handlers that might be there to let the program go on. */
static uint64_t useful_handlers(const struct session *session, uint64_t caught)
{
    enum { GLIBC_CANCEL = 32, GLIBC_SETXID = 33 };
    const uint64_t faults = BIT_OF(SIGILL) | BIT_OF(SIGTRAP) | BIT_OF(SIGABRT) | BIT_OF(SIGBUS)
                            | BIT_OF(SIGFPE) | BIT_OF(SIGSEGV) | BIT_OF(SIGSYS);
    const uint64_t gfortran = faults | BIT_OF(SIGQUIT) | BIT_OF(SIGXCPU) | BIT_OF(SIGXFSZ);
    caught &= ~((caught & gfortran) == gfortran ? gfortran : faults);
    /* `ompstack run` catches this one in order to report. */
    FOR_EACH (module, session->modules)
        if (strstr(module->path, "libgompd-crash"))
            caught &= ~BIT_OF(SIGTERM);
    return caught & ~(BIT_OF(GLIBC_CANCEL) | BIT_OF(GLIBC_SETXID));
}

static void note_handlers(diagnosis_t *diagnosis)
{
    const inspect_process_t *process = &diagnosis->snapshot->process;
    uint64_t caught = process->flags & INSPECT_PROCESS_HAS_HANDLERS
                          ? useful_handlers(diagnosis->snapshot->session, process->handlers)
                          : 0;
    bool could_help = false;
    FOR_EACH (thread, diagnosis->stuck)
        could_help |= graph_need(&diagnosis->graph, *thread)->kind == need_anyone;
    if (!caught || !could_help)
        return;
    enum { FIRST_REAL_TIME = 34 };
    if (caught
        & (BIT_OF(SIGALRM) | BIT_OF(SIGIO) | BIT_OF(SIGCHLD) | ~(BIT_OF(FIRST_REAL_TIME) - 1)))
        diagnosis->report->release = RELEASE_HANDLER;
    const char *names = NULL;
    for (int signal = 1; signal <= LAST_SIGNAL; signal++)
        if (caught & BIT_OF(signal))
            names = SAY(diagnosis, "%s%s%s", names ? names : "", names ? ", " : "",
                        say_signal(diagnosis, signal));
    note(diagnosis, SAY(diagnosis,
                        "Signal handlers are installed (%s): only one of them could still end the "
                        "wait.",
                        names));
}

/* ---- The verdict's rows ---- */

static void conclude(diagnosis_t *diagnosis, enum verdict verdict, const char *summary)
{
    diagnosis->report->verdict = verdict;
    diagnosis->report->summary = summary;
}

static void conclude_crash(diagnosis_t *diagnosis)
{
    const struct report *report = diagnosis->report;
    const char *signal = say_signal(diagnosis, report->signal);
    const char *summary = SAY(diagnosis, "the process took %s", signal);
    FOR_EACH (thread, diagnosis->snapshot->threads)
        if (thread->lwp == report->signal_thread && thread->wait.blocked != 1)
            summary =
                SAY(diagnosis, "%s took %s%s", say_thread(diagnosis, thread), signal,
                    say_frame(diagnosis, stack_top(thread_report(diagnosis->snapshot, thread))));
    if (diagnosis->stuck.count)
        summary = SAY(diagnosis, "%s, when it was already deadlocked: %s", summary,
                      diagnosis->hang_summary);
    conclude(diagnosis, VERDICT_CRASH,
             diagnosis->crash_summary ? diagnosis->crash_summary : summary);
}

static void conclude_deadlock(diagnosis_t *diagnosis)
{
    conclude(diagnosis, VERDICT_DEADLOCK, diagnosis->hang_summary);
    diagnosis->report->release = RELEASE_NOTHING;
    bool involves_openmp = false;
    FOR_EACH (thread, diagnosis->stuck)
        involves_openmp |= (*thread)->wait.kind != gompd_wait_foreign
                           || thread_in_team(diagnosis->snapshot, *thread);
    if (!involves_openmp)
        note(diagnosis, "None of these threads is in a parallel region or an OpenMP wait: OpenMP "
                        "is not why.");
    note_handlers(diagnosis);
}

static void conclude_active(diagnosis_t *diagnosis)
{
    const snapshot_t *snapshot = diagnosis->snapshot;
    size_t members = 0;
    size_t unblocked = 0;
    size_t unseen = 0;
    FOR_EACH (thread, snapshot->threads) {
        if (!thread_in_team(snapshot, thread))
            continue;
        members++;
        if (!thread->has_wait && !thread->not_stopped && !diagnosis->report->torn)
            unseen++;
        else
            unblocked += thread->fate == fate_free;
    }
    if (!unblocked && (unseen || !members))
        conclude(diagnosis, VERDICT_UNKNOWN,
                 "a parallel region is active, but what its threads wait for could not be read");
    else if (!unblocked)
        conclude(diagnosis, VERDICT_RUNNING,
                 "the threads in parallel regions wait for a thread outside them that can run");
    else if (unblocked == members)
        conclude(diagnosis, VERDICT_RUNNING, "no thread in a parallel region is blocked");
    else
        conclude(diagnosis, VERDICT_RUNNING,
                 SAY(diagnosis,
                     "%zu of the %zu threads in parallel regions %s, and the rest can run",
                     members - unblocked, members, by_count(members - unblocked, "waits", "wait")));
    FOR_EACH (region, snapshot->regions)
        if (region->info.cancelled == 1 && region->info.arrived_inner > 0
            && region->info.arrived_end > 0)
            note(diagnosis,
                 SAY(diagnosis,
                     "%s has been cancelled. If this lasts, its threads spin at a barrier in a "
                     "function that it calls, which cancelling does not release.",
                     say_region(diagnosis, region)));
    if (diagnosis->report->torn)
        note(diagnosis, "Without a stop, a thread that spins in a wait looks like one that works.");
}

static void conclude_idle(diagnosis_t *diagnosis)
{
    const snapshot_t *snapshot = diagnosis->snapshot;
    const char *summary =
        "no parallel region is active. If the program is stuck, OpenMP is not why";
    bool has_idle = false;
    FOR_EACH (runtime, snapshot->session->runtimes)
        if (!runtime->is_libgomp)
            summary = "no region of libgomp's is active; the other runtime was not examined";
    FOR_EACH (thread, snapshot->threads) {
        has_idle |= thread->info.idle == 1;
        if (thread_in_openmp_wait(thread))
            summary = "no parallel region is active";
        if (thread->lwp == diagnosis->report->pid && !thread_report(snapshot, thread)->unread)
            note(diagnosis, SAY(diagnosis, "The main thread %s.", say_doing(diagnosis, thread, 1)));
    }
    conclude(diagnosis, VERDICT_IDLE, summary);
    if (has_idle)
        note(diagnosis, "The idle workers are not stuck: libgomp keeps them for the next region.");
    if (!diagnosis->graph.anyone_runs)
        note(diagnosis, "Every other thread is blocked outside OpenMP, with no time limit: only a "
                        "signal could wake the process.");
}

static void choose_verdict(diagnosis_t *diagnosis)
{
    const snapshot_t *snapshot = diagnosis->snapshot;
    bool is_active = false;
    bool is_readable = false;
    FOR_EACH (region, snapshot->regions)
        is_active |= region->info.level > 0;
    FOR_EACH (runtime, snapshot->session->runtimes)
        is_readable |= runtime->handle != NULL;

    if (diagnosis->report->signal)
        conclude_crash(diagnosis);
    else if (diagnosis->stuck.count)
        conclude_deadlock(diagnosis);
    else if (diagnosis->stalled.count)
        conclude(diagnosis, VERDICT_STALLED, diagnosis->hang_summary);
    else if (is_active)
        conclude_active(diagnosis);
    else if (snapshot_may_miss_openmp(snapshot))
        conclude(diagnosis, VERDICT_UNKNOWN, "too little of libgomp's state could be read");
    else if (!is_readable)
        conclude(diagnosis, VERDICT_UNKNOWN, "no libgomp is loaded");
    else
        conclude_idle(diagnosis);
}

static void note_inherited_pools(diagnosis_t *diagnosis)
{
    FOR_EACH (pool, diagnosis->snapshot->pools) {
        const thread_t *owner = snapshot_thread(diagnosis->snapshot, pool->info.owner);
        if (pool->info.lost_in_fork > 0 && owner && owner->fate != fate_stuck)
            note(diagnosis, SAY(diagnosis,
                                "This process was forked after a parallel region, and libgomp "
                                "counts on workers that only the parent has: %s will hang in any "
                                "region of more than one thread.",
                                say_thread(diagnosis, owner)));
    }
}

static void keep_findings(diagnosis_t *diagnosis)
{
    struct report *report = diagnosis->report;
    report->findings = report_alloc(report, diagnosis->findings.count, sizeof *report->findings);
    FOR_EACH (finding, diagnosis->findings)
        if (report->findings)
            report->findings[report->finding_count++] = *finding;
}

void verdict_reach(snapshot_t *snapshot)
{
    diagnosis_t diagnosis = {.snapshot = snapshot, .report = snapshot->report};
    /* This asks about mappings, which the host forgets at the second look. */
    find_crash_causes(&diagnosis);
    excuse_crashed_thread(snapshot);
    solve_and_confirm(&diagnosis);
    record_edges(&diagnosis);
    find_hang_causes(&diagnosis);
    find_slowness(&diagnosis);
    choose_verdict(&diagnosis);
    note_inherited_pools(&diagnosis);
    keep_findings(&diagnosis);

    graph_free(&diagnosis.graph);
    free(diagnosis.stuck.items);
    free(diagnosis.stalled.items);
    free(diagnosis.releasers.items);
    free(diagnosis.chosen.items);
    free(diagnosis.findings.items);
}
