/* SPDX-License-Identifier: MIT */
#include "crashes.h"

#include <inttypes.h>

#include "diagnose/rules/crashes.h"
#include "faults.h"
#include "report/dying.h"

#define TIB (MIB * MIB)

enum { RECURSION_PERIOD = 32, DEEP_RECURSION = 100 };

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

/* One of the innermost calls that the stack holds again and again, or NULL. */
static const struct report_frame *find_recursion(const struct report_thread *thread, size_t first,
                                                 size_t *depth)
{
    for (size_t i = first; i < MIN(thread->frames.count, first + RECURSION_PERIOD); i++) {
        const struct report_frame *call = thread->frames.items[i];
        *depth = 0;
        FOR_EACH (frame, thread->frames)
            *depth += (*frame)->pc == call->pc && !(*frame)->inlined;
        if (*depth >= DEEP_RECURSION && call->origin != ORIGIN_OPENMP && !call->tail_call)
            return call;
    }
    return NULL;
}

static bool is_worker(const struct report_thread *thread)
{
    return thread->role == ROLE_POOL_WORKER || thread->role == ROLE_NESTED_WORKER;
}

/* How to give `enough` to a thread that libgomp did not start. */
static const char *say_own_setting(struct report *report, report_lwp_t lwp, uint64_t enough)
{
    if (lwp == report->pid)
        return SAY("`ulimit -s`, such as `ulimit -s %" PRIu64 "`", enough / KIB);
    return "its size with pthread_attr_setstacksize, or `ulimit -s`";
}

/* The overflow has often written over the records of the team, so a worker may have no region. */
static report_lwp_t initial_thread_of(const struct report *report,
                                      const struct report_thread *thread)
{
    const struct report_region *region = thread_region(report, thread);
    if (!is_worker(thread))
        return thread->lwp;
    while (region && region->level > 1 && region->parent >= 0)
        region = &report->regions.items[region->parent];
    return region && region->primary ? region->primary : (report_lwp_t)report->pid;
}

/* Whether the threads of the other kind, workers or initial, are known to have that much, or not to
   exist. */
static bool others_have_room(const struct report *report, const struct report_thread *thread,
                             uint64_t needed)
{
    if (is_worker(thread))
        return initial_thread_of(report, thread) == report->pid
               && (report->stack_limit < 0 ? report->limits != NULL
                                           : (uint64_t)report->stack_limit > needed);
    const struct report_region *region = thread_region(report, thread);
    int64_t size = report_icv_number(report, thread->runtime, NULL, "stacksize-var");
    return thread->runtime < 0 || (region && region->team_size == 1)
           || (size > 0 && (uint64_t)size > needed);
}

/* With `by_all`, each member of the team is known to need as much. */
static const char *say_more_stack(struct report *report, const struct report_thread *thread,
                                  bool by_all)
{
    uint64_t used = thread->stack->end - thread->stack->pointer;
    uint64_t enough = MIB;
    while (enough < used + used / 2 && enough < TIB)
        enough *= 2;
    const char *for_workers =
        SAY("give the workers more with OMP_STACKSIZE, such as OMP_STACKSIZE=%" PRIu64 "M",
            enough / MIB);
    const char *own = say_own_setting(report, initial_thread_of(report, thread), enough);
    const char *for_this = is_worker(thread)
                               ? for_workers
                               : SAY("raise %s: OMP_STACKSIZE does not apply to this thread, which "
                                     "libgomp did not start",
                                     own);
    if (others_have_room(report, thread, used))
        return SAY("%s.%s", for_this,
                   by_all && is_worker(thread)
                       ? " The main thread needs as much, and its `ulimit -s` allows that."
                       : "");
    if (by_all)
        return SAY(
            "do both, since one is not enough: %s, and for the thread that started the team, "
            "raise %s.",
            for_workers, own);
    if (is_worker(thread))
        return SAY("%s. If the thread that started the team runs the same code, also raise %s.",
                   for_this, own);
    return SAY("%s. If the rest of the team runs the same code, also %s.", for_this, for_workers);
}

/* What makes a frame large is each thread's, if the frame is a parallel region's body or has failed
   at a directive. */
static const char *say_private_copies(struct report *report, const struct report_thread *thread,
                                      size_t first)
{
    const struct report_frame *frame = dying_program_frame(thread, first);
    const char *clauses = report->crash ? report->crash->private_clauses : NULL;
    if (clauses)
        return SAY(" Each thread's private copy for %s lies on its own stack, even if the original "
                   "is on the heap.",
                   clauses);
    if (frame && frame->owner && !thread_in_explicit_task(report, thread))
        return " That is the region's own frame. It holds each thread's private copy of an array "
               "in a reduction, private or firstprivate clause, even if the original is on the "
               "heap.";
    return NULL;
}

static void show_stack_pointer(struct wording *wording, const struct report_thread *thread)
{
    struct report *report = wording->report;
    const struct report_stack *stack = thread->stack;
    const char *used = say_size(report, stack->end - stack->pointer);
    show_line(wording, crash_culprit(report) == thread
                           ? SAY("%s with the stack pointer %s below the top of the stack",
                                 say_signal(report, report->signal), used)
                           : SAY("its stack pointer is %s below the top of the stack", used));
    const struct report_thread *victim = report_find_thread(report, stack->victim);
    /* A thread that has faulted beyond its stack may have written nothing there. */
    if (victim || (stack->overrun && crash_culprit(report) != thread))
        show_line(wording, SAY("it has stepped over the guard page, and writes into %s: results "
                               "may be wrong",
                               victim ? SAY("the stack of %s", say_thread(report, victim))
                                      : "other memory"));
}

void word_stack_overflow(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const char *who = say_thread(report, thread);
    const char *where = crash_culprit(report) != thread && thread->stack->overrun
                            ? say_frame(report, thread->stack->overrun)
                            : say_fault_place(report, thread);
    size_t first = crash_first_frame(report, thread);
    size_t depth;
    const struct report_frame *recursion = find_recursion(thread, first, &depth);
    const char *copies = recursion ? NULL : say_private_copies(report, thread, first);

    wording->headline =
        SAY("%s overflowed its stack%s%s", who, recursion ? " by recursion" : "", where);
    wording->message =
        SAY("%s ran out of its stack%s%s.%s %s", who, say_stack_size(report, thread), where,
            copies ? copies : "",
            is_worker(thread) ? "A worker's stack has the size of OMP_STACKSIZE, or the "
                                "pthread default if that is not set."
                              : "OMP_STACKSIZE sizes only the workers' stacks.");
    wording->leads_while_running = true;
    show_stack_pointer(wording, thread);
    if (recursion)
        show_line(wording,
                  SAY("the call%s is on the stack %s%zu times", say_frame(report, recursion),
                      thread->frames_cut ? "at least " : "", depth));
    if (crash_culprit(report) == thread)
        show_fault(wording);
    threads_t others = {.items = finding->threads.items + 1, .count = finding->threads.count - 1};
    if (others.count)
        show_line(wording, SAY("%s overflowed too", say_threads(report, &others)));

    const char *more =
        say_more_stack(report, thread, copies && !thread_in_explicit_task(report, thread));
    if (recursion)
        wording->remedy =
            SAY("See what should end the recursion: if it is endless, no stack is large "
                "enough. If it is only deep, %s",
                more);
    else
        wording->remedy =
            SAY("%s Or %s", say_capital(report, more),
                copies ? "give each thread an array on the heap in place of the copy."
                       : "move large local arrays to the heap: with -fopenmp, gfortran puts all of "
                         "them on the stack.");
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
            say_thread(report, thread), say_where(report, thread), in_task ? "a task" : "the body",
            say_region(report, finding->region));
    show_fault(wording);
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
