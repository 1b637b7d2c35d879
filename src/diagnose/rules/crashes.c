/* SPDX-License-Identifier: MIT */
#include "crashes.h"

#include <signal.h>

#include "report/frames.h"

enum { PAGE = 4096 };

static bool has_overflowed(const struct report *report, const struct report_stack *stack)
{
    if (!stack || (report->signal != SIGSEGV && report->signal != SIGBUS))
        return false;
    if (!report->has_fault_address)
        return stack->pointer <= stack->start;
    return stack->pointer < stack->start + PAGE && report->fault_address < stack->start
           && report->fault_address + STACK_PROBE_REACH >= stack->pointer;
}

static bool threw_in_construct(const struct report *report, const struct report_thread *thread)
{
    static const char *const throwers[] = {"__cxa_throw", "__cxa_rethrow", "rethrow_exception",
                                           "_Unwind_Resume"};
    bool thrown = false;
    for (size_t i = 0; i < COUNT_OF(throwers); i++)
        thrown = thrown || frames_find(thread, throwers[i]);
    return thrown && report->signal == SIGABRT && thread->region >= 0
           && (thread_in_explicit_task(report, thread) || thread_in_team(report, thread));
}

void find_crash_causes(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    threads_t stranded = {0};
    FOR_EACH (thread, report->threads) {
        if (thread_crashed(report, thread) && has_overflowed(report, thread->stack))
            FINDING_ADD(diagnosis, .kind = FINDING_STACK_OVERFLOW, .threads = only_thread(thread));
        if (thread_crashed(report, thread) && threw_in_construct(report, thread))
            FINDING_ADD(diagnosis, .kind = FINDING_EXCEPTION_IN_REGION,
                        .threads = only_thread(thread), .region = thread_region(report, thread));
        if (thread_is_stranded(report, thread))
            VECTOR_ADD(stranded, thread);
    }
    if (stranded.count)
        FINDING_ADD(diagnosis, .kind = FINDING_RUNTIME_UNLOADED, .threads = stranded);
}
