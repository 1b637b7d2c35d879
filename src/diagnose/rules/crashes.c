/* SPDX-License-Identifier: MIT */
#include "crashes.h"

#include <signal.h>

#include "missing_threads.h"
#include "report/dying.h"
#include "report/frames.h"

enum { PAGE = 4096, NULL_REACH = 64 * 1024 };

size_t crash_first_frame(const struct report *report, const struct report_thread *thread)
{
    size_t first = report->crash ? (size_t)report->crash->frame : 0;
    return thread_crashed(report, thread) && first < thread->frames.count ? first : 0;
}

const struct report_thread *crash_culprit(const struct report *report)
{
    const struct report_thread *thread =
        report->signal ? report_find_thread(report, report->signal_thread) : NULL;
    if (!thread)
        return NULL;
    size_t first = crash_first_frame(report, thread);
    if (report->has_fault_address || first > 0 || dying_calls_abort(thread, first))
        return thread;
    return dying_is_fault(report->signal) && !thread->blocked ? thread : NULL;
}

bool crash_is_near_null(const struct report *report)
{
    return report->has_fault_address && report->fault_address < NULL_REACH;
}

static bool has_overflowed(const struct report *report, const struct report_stack *stack)
{
    /* A handler may abort after the fault, which then still has its address. */
    bool is_of_memory = report->signal == SIGSEGV || report->signal == SIGBUS
                        || (report->signal == SIGABRT && report->has_fault_address);
    if (!stack || !is_of_memory)
        return false;
    if (!report->has_fault_address)
        return stack->pointer <= stack->start;
    return stack->pointer < stack->start + PAGE && report->fault_address < stack->start
           && report->fault_address + STACK_PROBE_REACH >= stack->pointer;
}

static bool is_in_libgomps_construct(const struct report *report,
                                     const struct report_thread *thread)
{
    return thread->region >= 0
           && (thread_in_explicit_task(report, thread) || thread_in_team(report, thread));
}

/* The teams of LLVM's and Intel's runtime are not read, but it calls each body through
   __kmp_invoke_microtask. */
bool crash_is_in_construct(const struct report *report, const struct report_thread *thread)
{
    return is_in_libgomps_construct(report, thread)
           || frames_find(thread, "__kmp_invoke_microtask");
}

static bool threw_in_construct(const struct report *report, const struct report_thread *thread)
{
    static const char *const throwers[] = {"__cxa_throw", "__cxa_rethrow", "rethrow_exception",
                                           "_Unwind_Resume"};
    bool thrown = false;
    for (size_t i = 0; i < COUNT_OF(throwers); i++)
        thrown = thrown || frames_find(thread, throwers[i]);
    return thrown && report->signal == SIGABRT && is_in_libgomps_construct(report, thread);
}

const struct report_thread *crash_exiting_thread(const struct report *report)
{
    const struct report_thread *found = report_find_thread(report, report->exit_thread);
    if (found)
        return found;
    const struct report_thread *culprit = crash_culprit(report);
    FOR_EACH (thread, report->threads)
        if (culprit && dying_exit_frame(thread) >= 0 && (!found || found == culprit))
            found = thread;
    return found;
}

static void add_about(struct diagnosis *diagnosis, enum finding_kind kind,
                      const struct report_thread *thread)
{
    FINDING_ADD(diagnosis, .kind = kind, .threads = only_thread(thread),
                .region = thread_region(diagnosis->report, thread));
}

/* A thread that faults while another runs the exit handlers comes second in the finding. */
static void find_exit(struct diagnosis *diagnosis, const struct report_thread *culprit)
{
    const struct report *report = diagnosis->report;
    const struct report_thread *exiting = crash_exiting_thread(report);
    if (!exiting
        || !(report->exit_thread || crash_is_in_construct(report, exiting)
             || crash_is_in_construct(report, culprit)))
        return;
    add_about(diagnosis, FINDING_EXIT_IN_REGION, exiting);
    if (culprit && culprit != exiting)
        VECTOR_ADD(diagnosis->findings.items[diagnosis->findings.count - 1].threads, culprit);
}

/* The members of a team tend to overflow together.  One finding has them all, and tells of the one
   that crashed. */
static void find_overflow(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    threads_t threads = {0};
    FOR_EACH (thread, report->threads)
        if (thread_crashed(report, thread)
            && (has_overflowed(report, thread->stack) || (thread->stack && thread->stack->overrun)))
            VECTOR_ADD(threads, thread);
    FOR_EACH (thread, report->threads)
        if (!thread_crashed(report, thread) && thread->stack && thread->stack->overrun)
            VECTOR_ADD(threads, thread);
    if (threads.count)
        FINDING_ADD(diagnosis, .kind = FINDING_STACK_OVERFLOW, .threads = threads);
}

void find_crash_causes(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    size_t before = diagnosis->findings.count;
    const struct report_runtime_error *error = report->crash ? report->crash->runtime_error : NULL;
    const struct report_thread *failed = error ? report_find_thread(report, error->thread) : NULL;
    if (failed)
        add_about(diagnosis, FINDING_RUNTIME_ERROR, failed);

    find_overflow(diagnosis);

    threads_t stranded = {0};
    FOR_EACH (thread, report->threads) {
        if (thread_crashed(report, thread) && threw_in_construct(report, thread))
            add_about(diagnosis, FINDING_EXCEPTION_IN_REGION, thread);
        if (thread_is_stranded(report, thread))
            VECTOR_ADD(stranded, thread);
    }
    if (stranded.count)
        FINDING_ADD(diagnosis, .kind = FINDING_RUNTIME_UNLOADED, .threads = stranded);

    const struct report_thread *culprit = crash_culprit(report);
    if (diagnosis->findings.count == before && culprit)
        find_fault_after_fork(diagnosis, culprit);
    if (diagnosis->findings.count == before)
        find_exit(diagnosis, culprit);
    if (diagnosis->findings.count == before && culprit && crash_is_in_construct(report, culprit))
        add_about(diagnosis, FINDING_CRASH_IN_REGION, culprit);
}
