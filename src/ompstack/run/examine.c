/* SPDX-License-Identifier: MIT */
#include "examine.h"

#include <string.h>

#include "diagnose/diagnose.h"
#include "ompstack/common/descendants.h"
#include "ompstack/common/launcher.h"
#include "ompstack/common/second_look.h"
#include "ompstack/common/threads.h"
#include "probes.h"
#include "util/clock.h"
#include "util/text.h"

static unsigned look_flags(const struct options *options)
{
    return options->no_stop ? INSPECT_NO_STOP : 0;
}

void examine_all(struct supervisor *supervisor, struct reports *reports, bool has_time)
{
    const struct options *options = supervisor->options;
    VECTOR(struct first_look) unconfirmed = {0}; /* ranks that have no pulse */
    supervisor_take_pulses(supervisor);
    bool has_report = false;
    unsigned flags = look_flags(options) | (options->force ? INSPECT_ANY_PROCESS : 0);
    FOR_EACH (process, supervisor->all) {
        struct report *report = NULL;
        if (!process->is_dying && !process->is_reported && !process->is_departing)
            report = supervised_look(supervisor, process, flags);
        if (report && report->mpi && report->mpi->calls < 0)
            VECTOR_ADD(unconfirmed, (struct first_look){(pid_t)process->pid, report, clock_ns()});
        if (report) {
            descendants_list(report);
            reports_add(reports, report);
        }
        has_report |= report || process->is_dying || process->is_reported;
    }
    if (has_time && unconfirmed.count)
        second_look_take(unconfirmed.items, unconfirmed.count, options);
    free(unconfirmed.items);
    struct supervised *program = supervisor_find(supervisor, supervisor->program);
    struct report *report = has_report || !program
                                ? NULL
                                : supervised_look(supervisor, program, flags | INSPECT_ANY_PROCESS);
    if (report)
        reports_add(reports, report);
}

/* ---- Deaths ---- */

/* A handler that exits has dealt with its signal, and was in the region only by chance. */
static bool is_exit_from_handler(const struct report *report, const struct notice *notice)
{
    FOR_EACH (thread, report->threads)
        if (thread->lwp == (report_lwp_t)notice->lwp)
            return notice->kind == NOTICE_EXIT && thread->in_handler;
    return false;
}

pid_t examine_death(const struct supervisor *supervisor, struct reports *reports,
                    struct supervised *process, const struct notice *notice)
{
    pid_t pid = (pid_t)process->pid;
    struct report *report = supervised_look_at_death(supervisor, process, notice);
    if (!report)
        return 0;
    if (is_exit_from_handler(report, notice)) {
        report_free(report);
        return 0;
    }
    if (notice->kind == NOTICE_SIGNAL) {
        reports_announce(reports, "process %d has crashed: %s.", pid, strsignal(notice->number));
    } else {
        const char *deed = notice->kind == NOTICE_EXIT ? "exit" : "MPI_Abort";
        reports_announce(reports, "process %d has called %s with status %d from within OpenMP.",
                         pid, deed, notice->number);
        report->exit_thread = (report_lwp_t)notice->lwp;
        report->exit_call = deed;
        report->exit_status = notice->number;
        diagnose_report(report);
    }
    pid_t launcher = report->mpi && report->mpi->size > 1 ? launcher_of(pid) : 0;
    reports_add(reports, report);
    if (!launcher)
        reports_write_soon(reports);
    return launcher;
}

/* ---- Hangs ---- */

void examine_announce(const struct reports *reports, const char *subject,
                      enum report_release release, enum suspicion_action action)
{
    const struct options *options = reports->options;
    const char *program = options->operands[0];
    bool is_deadlock = release == RELEASE_NOTHING || release == RELEASE_NON_OWNER;
    const char *what = is_deadlock ? "seems deadlocked" : "has stalled";
    if (action == SUSPICION_END)
        reports_announce(reports, "%s; ending %s.",
                         is_deadlock ? "found a deadlock" : "the stall has lasted too long",
                         program);
    else if (is_deadlock || options_fail_on(options, VERDICT_STALLED))
        reports_announce(reports, "%s %s; %s will be ended if that lasts for %g s.", subject, what,
                         program, options->patience);
    else
        reports_announce(reports, "%s %s; %s goes on.", subject, what, program);
}

/* Gives whether the program is to be ended. */
static bool examine_suspect(const struct supervisor *supervisor, struct reports *reports,
                            struct supervised *process)
{
    const struct options *options = supervisor->options;
    pid_t pid = (pid_t)process->pid;
    struct suspicion *suspicion = &process->suspicion;
    bool may_stop = suspicion_seems_final(suspicion, options, clock_ns())
                    || threads_can_stop_unnoticed(pid, NULL);
    struct report *report =
        supervised_look(supervisor, process, may_stop ? look_flags(options) : INSPECT_NO_STOP);
    if (report && report->release == RELEASE_NOTHING && !may_stop) {
        report_free(report);
        report = supervised_look(supervisor, process, look_flags(options));
    }
    enum report_release release = report ? report->release : RELEASE_NOT_NEEDED;
    bool is_news = release != suspicion->reported;
    enum suspicion_action action = suspicion_note_look(suspicion, options, release, clock_ns());
    if (!report)
        return false;

    char *subject = text_format("process %d", pid);
    if (action != SUSPICION_WAIT)
        examine_announce(reports, subject, release, action);
    free(subject);
    if (action != SUSPICION_WAIT && is_news)
        reports_add(reports, report);
    else
        report_free(report);
    return action == SUSPICION_END;
}

static bool is_due(const struct supervised *process)
{
    return !process->is_dying && process->cpu_time == process->probed_cpu_time
           && suspicion_needs_look(&process->suspicion, clock_ns());
}

pid_t examine_hangs(struct supervisor *supervisor, struct reports *reports)
{
    supervisor_probe(supervisor);
    bool is_any_due = false;
    FOR_EACH (process, supervisor->all)
        is_any_due |= is_due(process);
    if (!is_any_due)
        return 0;
    supervisor_list(supervisor); /* so that no stranger who has taken an id is stopped */
    FOR_EACH (process, supervisor->all)
        if (is_due(process) && examine_suspect(supervisor, reports, process))
            return (pid_t)process->pid;
    return 0;
}
