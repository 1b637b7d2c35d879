/* SPDX-License-Identifier: MIT */
#include "verdict.h"

#include "abandoned.h"
#include "crashes.h"
#include "crowding.h"
#include "descendants.h"
#include "faults.h"
#include "hangs.h"
#include "library_waits.h"
#include "locks.h"
#include "missing_threads.h"
#include "python.h"
#include "report/other_runtime.h"
#include "runtime_errors.h"
#include "slowness.h"
#include "starvation.h"
#include "stopped.h"
#include "stragglers.h"

static void (*const word[FINDING_KIND_COUNT])(struct wording *, const struct finding *) = {
#define FINDING(id, name, topic, word) [FINDING_##id] = (word),
#include "report/finding_kinds.def"
#undef FINDING
};

static void note(struct report *report, const char *sentence)
{
    report_append(report, &report->notes, say_capital(report, sentence));
}

static const char *say_crash(struct report *report, const char *deadlock)
{
    const char *summary = say_death(report);
    return deadlock ? SAY("%s, when it was already deadlocked: %s", summary, deadlock) : summary;
}

static void note_deadlock(struct report *report, const struct hang *hang)
{
    bool involves_openmp = false;
    bool has_lock = false;
    FOR_EACH (thread, hang->stuck) {
        involves_openmp |= !(*thread)->wait || thread_wait_has(*thread, IN_OPENMP)
                           || thread_in_team(report, *thread) || other_runtime_has(report, *thread);
        has_lock |= thread_wait_has(*thread, IS_VARIABLE) && !(*thread)->in_handler
                    && graph_need(&hang->graph, *thread)->kind == NEED_PROGRAM;
    }
    if (!involves_openmp)
        note(report,
             "None of these threads is in a parallel region or an OpenMP wait: OpenMP is not why.");
    if (hang->release == RELEASE_NON_OWNER)
        note(report,
             "Only a thread that releases a lock which it does not hold could end this. That is "
             "forbidden, but works.");
    else if (has_lock && hang_useful_handlers(report))
        note(report, SAY("Signal handlers are installed (%s). One could end the wait only by "
                         "releasing a lock, which a handler may not do.",
                         say_handlers(report)));
    if (hang->doubt == DOUBT_HANDLERS)
        note(
            report,
            "Whether the program has signal handlers is not known: a core does not record them. If "
            "one posts the semaphore or wakes the futex, this is only a stall.");
}

static void note_main_thread(struct report *report)
{
    const struct report_thread *thread = report_find_thread(report, (report_lwp_t)report->pid);
    if (thread && !thread->unread)
        note(report, SAY("The main thread %s.", say_doing(report, thread, 1)));
}

static const char *say_samples(struct report *report)
{
    if (!report_has_active_region(report)) {
        note(report, SAY("The stacks are those of the last sample, which found serial code. A "
                         "region was last active in sample %d.",
                         report->last_active_sample));
        note_main_thread(report);
    }
    return SAY("a parallel region was active in %d of %d samples", report->active_samples,
               report->samples);
}

static const char *say_running(struct report *report, const struct hang *hang)
{
    if (report->active_samples > 0 && report->active_samples < report->samples)
        return say_samples(report);
    size_t members = 0;
    size_t free_members = 0;
    FOR_EACH (thread, report->threads) {
        members += thread_in_team(report, thread);
        free_members += thread_in_team(report, thread) && !thread->wait_unknown
                        && graph_outlook(&hang->graph, thread) == OUTLOOK_FREE;
    }
    if (!free_members)
        return "the threads in parallel regions wait for a thread outside them that can run";
    if (free_members == members)
        return "no thread in a parallel region is blocked";
    return SAY("%zu of the %zu threads in parallel regions %s, and the rest can run",
               members - free_members, members, by_count(members - free_members, "waits", "wait"));
}

static void note_active_regions(struct report *report)
{
    FOR_EACH (region, report->regions)
        if (region->cancelled && region->arrived_inner > 0 && region->arrived_end > 0)
            note(report,
                 SAY("%s has been cancelled. If this lasts, its threads spin at a barrier in a "
                     "function that it calls, which cancelling does not release.",
                     say_region(report, region)));
    if (report->torn)
        note(report, "Without a stop, a thread that spins in a wait looks like one that works.");
}

static const char *say_idle(struct report *report, const struct hang *hang)
{
    const char *summary =
        report->descendants.count
            ? "no parallel region is active in this process"
            : "no parallel region is active. If the program is stuck, OpenMP is not why";
    bool has_idle = false;
    FOR_EACH (runtime, report->runtimes)
        if (!runtime->is_libgomp)
            summary = "no region of libgomp's is active; the other runtime was not examined";
    FOR_EACH (thread, report->threads) {
        has_idle |= thread->state == STATE_IDLE;
        if (thread_wait_has(thread, IN_OPENMP))
            summary = "no parallel region is active";
    }
    note_main_thread(report);
    if (has_idle)
        note(report, "The idle workers are not stuck: libgomp keeps them for the next region.");
    if (!hang->graph.anyone_runs)
        note(report,
             "Every other thread is blocked outside OpenMP, with no time limit: only a signal "
             "could wake the process.");
    return summary;
}

static const char *say_unknown(struct report *report, const struct hang *hang)
{
    if (hang->is_unproven)
        return "it seemed to hang, but it could not be read again to confirm that";
    if (report_has_active_region(report))
        return "a parallel region is active, but what its threads wait for could not be read";
    if (report_may_miss_openmp(report))
        return "too little of libgomp's state could be read";
    return report->runtimes.count ? "its OpenMP runtime is not libgomp, so its teams were not read"
                                  : "no OpenMP runtime is loaded";
}

/* The main thread's Python line is all that tells a pool's worker processes apart. */
static const char *with_python_line(struct report *report, const char *summary)
{
    const struct report_thread *thread = report_main_thread(report);
    return thread && thread->python_frames.count
               ? SAY("%s; the main thread %s", summary, say_doing(report, thread, 1))
               : summary;
}

/* For a rank that waits in MPI, this replaces the summary and notes on OpenMP being idle. */
static void word_wait_in_mpi(struct report *report)
{
    const struct report_thread *thread = report_thread_in_mpi(report);
    const char *doing = say_doing(report, thread, 1);
    if (thread_waits(thread, WAIT_MPI) && thread->wait->description) {
        const char *place = say_where(report, thread);
        doing = SAY("is %s%s%s", thread->wait->description, *place ? "," : "", place);
    }
    report->summary = SAY("%s %s", say_thread(report, thread), doing);
    report->notes.count = 0;
}

static void note_inherited_pools(struct report *report, const struct hang *hang)
{
    FOR_EACH (pool, report->pools) {
        const struct report_thread *owner = report_find_thread(report, pool->owner);
        if (pool->lost_in_fork > 0 && owner && !thread_crashed(report, owner)
            && graph_outlook(&hang->graph, owner) != OUTLOOK_STUCK)
            note(report,
                 SAY("This process was forked after a parallel region%s: %s will hang in any "
                     "region of more than one thread.",
                     pool->cause_in_doubt
                         ? ", or its workers have ended, and libgomp still counts on them"
                         : ", and libgomp counts on workers that only the parent has",
                     say_thread(report, owner)));
    }
}

/* A parent that is at rest most likely waits for them. */
static void note_descendants(struct report *report)
{
    const char *descendants = say_descendants(report);
    if (!descendants)
        return;
    if (report->verdict == VERDICT_IDLE || report->verdict == VERDICT_UNKNOWN) {
        report->summary = SAY("%s; %s", report->summary, descendants);
        note(report, say_descendants_remedy(report));
    } else {
        note(report, SAY("%s. %s", descendants, say_descendants_remedy(report)));
    }
}

/* Gives the finding's headline, if it has one. */
static const char *word_finding(struct report *report, const struct finding *finding,
                                bool is_explained, const char **while_running)
{
    struct wording wording = {.report = report, .is_explained = is_explained};
    word[finding->kind](&wording, finding);
    if (finding->is_note) {
        note(report, wording.message);
        return NULL;
    }
    word_python(&wording, finding);
    struct report_finding worded = {.kind = finding->kind,
                                    .message = say_capital(report, wording.message),
                                    .evidence = wording.evidence,
                                    .remedy = wording.remedy};
    FOR_EACH (thread, finding->threads)
        LIST_ADD(&report->arena, worded.threads, (*thread)->lwp);
    LIST_ADD(&report->arena, report->findings, worded);
    if (wording.leads_while_running && !*while_running)
        *while_running = wording.headline;
    return wording.headline;
}

void word_diagnosis(struct report *report, const struct diagnosis *diagnosis)
{
    const struct hang *hang = &diagnosis->hang;
    const char *crash_cause = NULL;
    const char *hang_cause = NULL;
    const char *while_running = NULL;
    report->findings.count = report->notes.count = 0;
    FOR_EACH (finding, diagnosis->findings) {
        const char *headline = word_finding(report, finding, hang_cause != NULL, &while_running);
        if (hang_cause && finding->kind == FINDING_OUTSIDE_RELEASE)
            hang_cause =
                SAY("%s; only %s might still end this", hang_cause, say_releaser(report, finding));
        if (!crash_cause
            && (finding_topic(finding->kind) == TOPIC_CRASH
                || finding->reason == REASON_STACK_UNMAPPED))
            crash_cause = headline;
        if (!hang_cause && finding_topic(finding->kind) == TOPIC_HANG)
            hang_cause = headline;
    }

    switch (report->verdict) {
    case VERDICT_CRASH:
        if (!crash_cause)
            note_fault(report);
        report->summary =
            crash_cause ? crash_cause : say_crash(report, hang->is_deadlock ? hang_cause : NULL);
        break;
    case VERDICT_DEADLOCK:
        note_deadlock(report, hang);
        /* fall through */
    case VERDICT_STALLED:
        report->summary = hang_cause;
        break;
    case VERDICT_RUNNING:
        report->summary = while_running ? while_running : say_running(report, hang);
        note_active_regions(report);
        break;
    case VERDICT_IDLE:
        report->summary = say_idle(report, hang);
        break;
    default:
        report->summary = with_python_line(report, say_unknown(report, hang));
    }
    if (report_waits_in_mpi(report))
        word_wait_in_mpi(report);
    if (report->exit_thread)
        note(report,
             SAY("LWP %u is ending the process, which is shown as it stood.", report->exit_thread));
    if (hang->doubt == DOUBT_SHARING)
        note(
            report,
            "Whether another process shares the memory that a thread waits on is not known: a core "
            "does not record it. If none does, this is a deadlock.");
    if (hang->doubt == DOUBT_WAKING)
        note(report,
             "Every thread was waiting, but some woke, which a signal can do. If no "
             "handler posts the semaphore or wakes the futex that they wait on, this is a hang.");
    note_inherited_pools(report, hang);
    note_descendants(report);
}
