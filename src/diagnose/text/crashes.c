/* SPDX-License-Identifier: MIT */
#include "crashes.h"

#include <inttypes.h>

#include "diagnose/rules/crashes.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define TIB (MIB * MIB)

static const char *say_size(struct report *report, uint64_t bytes)
{
    if (bytes >= 10 * MIB || (bytes >= MIB && bytes % MIB == 0))
        return SAY("%" PRIu64 " MiB", (bytes + MIB / 2) / MIB);
    if (bytes >= KIB)
        return SAY("%" PRIu64 " KiB", (bytes + KIB / 2) / KIB);
    return SAY("%" PRIu64 " bytes", bytes);
}

/* The main thread's stack grows on demand, so its mapping shows the limit only if it is full. */
static const char *say_stack_size(struct report *report, const struct report_thread *thread)
{
    const struct report_stack *stack = thread->stack;
    if (thread->lwp == report->pid && report->stack_limit > 0)
        return SAY(" of %s", say_size(report, (uint64_t)report->stack_limit));
    if (thread->lwp == report->pid && stack->pointer + STACK_PROBE_REACH < stack->start)
        return "";
    return SAY(" of %s", say_size(report, stack->end - stack->start));
}

void word_stack_overflow(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    static const char moving[] = "Or move large local arrays to the heap: with -fopenmp, gfortran "
                                 "puts all of them on the stack.";
    const struct report_thread *thread = finding->threads.items[0];
    const char *who = say_thread(report, thread);
    const char *where = say_frame(report, frames_top(thread));
    bool is_worker = thread->role == ROLE_POOL_WORKER || thread->role == ROLE_NESTED_WORKER;
    uint64_t used = thread->stack->end - thread->stack->pointer;
    uint64_t enough = MIB;
    while (enough < used + used / 2 && enough < TIB)
        enough *= 2;

    wording->headline = SAY("%s overflowed its stack%s", who, where);
    wording->message =
        SAY("%s ran out of its stack%s%s. %s", who, say_stack_size(report, thread), where,
            is_worker ? "A worker's stack has the size of OMP_STACKSIZE, or the "
                        "pthread default if that is not set."
                      : "OMP_STACKSIZE sizes only the workers' stacks.");
    show_line(wording, SAY("%s with the stack pointer %s below the top of the stack",
                           say_signal(report, report->signal), say_size(report, used)));
    if (is_worker)
        wording->remedy = SAY("Unless the recursion is endless, give the workers more with "
                              "OMP_STACKSIZE, such as OMP_STACKSIZE=%" PRIu64 "M. %s",
                              enough / MIB, moving);
    else
        wording->remedy = SAY("OMP_STACKSIZE does not apply to this thread, which libgomp did not "
                              "start: raise %s. %s",
                              thread->lwp == report->pid
                                  ? "`ulimit -s`"
                                  : "its size with pthread_attr_setstacksize, or `ulimit -s`",
                              moving);
}

void word_exception_in_region(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    bool in_task = thread_in_explicit_task(report, thread);
    wording->headline =
        SAY("a C++ exception was not caught inside %s", in_task ? "a task" : "a parallel region");
    wording->message =
        SAY("%s threw an exception%s, inside %s of %s. An exception cannot leave an OpenMP "
            "construct, even for a handler around it, so the program was terminated.",
            say_thread(report, thread), say_frame(report, frames_top(thread)),
            in_task ? "a task" : "the body", say_region(report, finding->region));
    wording->remedy =
        "Catch it inside the construct, keep it in a std::exception_ptr, and throw it "
        "again after the region.";
}

void word_runtime_unloaded(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    FOR_EACH (thread, finding->threads)
        if (thread_crashed(report, *thread))
            wording->headline = "a thread ran code that is no longer loaded, probably libgomp's";
    wording->message =
        SAY("%s %s in code that is no longer mapped. This is probably libgomp, unloaded by "
            "dlclose with the library that needed it: its idle workers live on, and crash "
            "when they next run.",
            say_threads(report, &finding->threads), by_count(finding->threads.count, "is", "are"));
    const struct report_thread *first = finding->threads.items[0];
    if (first->frames.count)
        show_line(wording, SAY("no loaded file holds the program counter, %#" PRIx64,
                               first->frames.items[0]->pc));
    wording->remedy =
        "Keep libgomp loaded: open the library with RTLD_NODELETE, link it with -z nodelete, "
        "or link the program itself with libgomp.";
}
