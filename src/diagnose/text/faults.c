/* SPDX-License-Identifier: MIT */
#include "faults.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "diagnose/rules/crashes.h"
#include "limits.h"
#include "report/dying.h"
#include "util/text.h"

/* The first of the program's own frames with a name, from `first` up to the region's body. */
static const struct report_frame *named_caller(const struct report_thread *thread, size_t first)
{
    bool is_in_program = false;
    for (size_t i = first; i < thread->frames.count; i++) {
        const struct report_frame *frame = thread->frames.items[i];
        if (frame->origin == ORIGIN_PYTHON)
            break;
        if (frame->origin == ORIGIN_PROGRAM && frame->function
            && !frame_is_of_library_header(frame))
            return frame;
        if (is_in_program && frame->origin == ORIGIN_OPENMP)
            break;
        is_in_program |= frame->origin == ORIGIN_PROGRAM;
    }
    return NULL;
}

/* `struck`, and the program's frame that leads to it if that is another. */
static const char *say_with_caller(struct report *report, const struct report_thread *thread,
                                   size_t first, const struct report_frame *struck)
{
    const struct report_frame *caller = named_caller(thread, first);
    if (!caller)
        caller = dying_program_frame(thread, first);
    if (caller && caller->pc == struck->pc)
        return say_site(report, thread, caller);
    const char *place =
        struck->module ? say_frame(report, struck) : SAY(" at %s", say_function(report, struck));
    const char *from = say_site(report, thread, caller);
    return *from ? SAY("%s, called%s", place, from) : place;
}

/* The program's call that has led into the C library's abort or exit. */
static const char *say_call(struct report *report, const struct report_thread *thread, size_t first)
{
    const struct report_frame *call = dying_program_frame(thread, first);
    return call ? say_with_caller(report, thread, first, call) : "";
}

const char *say_fault_place(struct report *report, const struct report_thread *thread)
{
    size_t first = crash_first_frame(report, thread);
    if (first == thread->frames.count)
        return "";
    if (!dying_raises_signal(thread, first))
        return say_with_caller(report, thread, first, thread->frames.items[first]);
    size_t caller = dying_past_raise(thread, first);
    const char *call = say_call_without_caller(report, thread, caller);
    return call ? SAY(" in %s", call) : say_call(report, thread, caller);
}

static const char *say_exit_place(struct report *report, const struct report_thread *thread)
{
    if (frames_mpi_call(thread))
        return say_where(report, thread);
    return say_call(report, thread, (size_t)dying_exit_frame(thread) + 1);
}

const char *say_death(struct report *report)
{
    const struct report_thread *exiting = report_find_thread(report, report->exit_thread);
    const struct report_thread *thread = report_find_thread(report, report->signal_thread);
    if (!report->signal)
        return exiting ? SAY("%s is ending the process%s", say_thread(report, exiting),
                             say_exit_place(report, exiting))
                       : "the process is ending with a failure";
    const char *signal = say_signal(report, report->signal);
    if (!thread || (thread->blocked && !crash_culprit(report)))
        return SAY("the process took %s", signal);
    size_t first = crash_first_frame(report, thread);
    if (report->signal == SIGABRT && first > 0 && !dying_calls_abort(thread, first))
        return SAY("%s took %s after a fault%s", say_thread(report, thread), signal,
                   say_fault_place(report, thread));
    return SAY("%s took %s%s", say_thread(report, thread), signal, say_fault_place(report, thread));
}

static const char *say_address(struct report *report)
{
    enum { PAGE = 4096 };
    uint64_t address = report->fault_address;
    if (report->signal == SIGILL || report->signal == SIGFPE)
        return SAY("the faulting instruction is at 0x%" PRIx64, address);
    return SAY("the faulting address is 0x%" PRIx64 "%s", address,
               address == 0     ? ", a null pointer"
               : address < PAGE ? ", just above a null pointer"
                                : "");
}

static int64_t nthreads_var(const struct report *report, const struct report_thread *thread)
{
    return report_icv_number(report, thread->runtime, thread, "nthreads-var");
}

static void show_team(struct wording *wording, const struct report_thread *thread)
{
    struct report *report = wording->report;
    if (!thread_in_team(report, thread))
        return;
    int32_t size = thread_region(report, thread)->team_size;
    int64_t usual = nthreads_var(report, thread);
    show_line(wording,
              SAY("thread %d is in a team of %d%s", thread->thread_num, size,
                  usual > 0 && usual != size ? SAY(
                      ", while nthreads-var, which omp_get_max_threads() gives, is %" PRId64, usual)
                                             : ""));
}

static bool is_same_function(const struct report_frame *a, const struct report_frame *b)
{
    return a->function ? same_text(a->function, b->function) : a->pc == b->pc;
}

/* The other threads that have the faulting function on their stacks.  Each member has the body. */
static threads_t find_threads_in(const struct report *report, const struct report_thread *culprit,
                                 const struct report_frame *function)
{
    threads_t others = {0};
    FOR_EACH (thread, report->threads) {
        const struct report_frame *innermost = dying_program_frame(thread, 0);
        bool is_there = innermost && is_same_function(function, innermost);
        FOR_EACH (frame, thread->frames)
            is_there |= !function->owner && is_same_function(function, *frame);
        if (is_there && thread != culprit && thread->region == culprit->region)
            VECTOR_ADD(others, thread);
    }
    return others;
}

static const struct report_frame *faulting_function(const struct report *report,
                                                    const struct report_thread *thread)
{
    size_t first = dying_past_raise(thread, crash_first_frame(report, thread));
    const struct report_frame *innermost = dying_program_frame(thread, first);
    const struct report_frame *named = named_caller(thread, first);
    return named ? named : innermost;
}

/* Gives whether there are any. */
static bool show_threads_in_same_function(struct wording *wording,
                                          const struct report_thread *thread)
{
    struct report *report = wording->report;
    const struct report_frame *function = faulting_function(report, thread);
    if (!function || (thread->region >= 0 && !thread_in_team(report, thread)))
        return false;
    threads_t others = find_threads_in(report, thread, function);
    if (others.count)
        show_line(wording,
                  SAY("%s %s in the same function, %s", say_threads(report, &others),
                      by_count(others.count, "is", "are"), say_function(report, function)));
    free(others.items);
    return others.count > 0;
}

/* The innermost is the library that has raised the signal for the last time. */
static void show_handler(struct wording *wording, const struct report_thread *thread)
{
    struct report *report = wording->report;
    if (crash_first_frame(report, thread) == 0)
        return;
    size_t index = dying_past_raise(thread, 0);
    const char *module = index < thread->frames.count ? thread->frames.items[index]->module : NULL;
    show_line(wording, SAY("a signal handler%s ran first, and then %s",
                           module ? SAY(" in %s", path_base(module)) : "",
                           dying_calls_abort(thread, 0) ? "aborted" : "raised the signal again"));
}

void show_fault(struct wording *wording)
{
    struct report *report = wording->report;
    const struct report_thread *thread = crash_culprit(report);
    if (report->crash && report->crash->abort_message)
        show_line(wording, SAY("the C library said: %s", report->crash->abort_message));
    if (report->has_fault_address)
        show_line(wording, say_address(report));
    if (thread) {
        show_team(wording, thread);
        show_handler(wording, thread);
    }
    show_limits_of_crash(wording, thread);
}

void note_fault(struct report *report)
{
    struct wording wording = {.report = report};
    const struct report_thread *culprit = crash_culprit(report);
    const struct report_thread *exiting = crash_exiting_thread(report);
    show_fault(&wording);
    if (culprit)
        show_threads_in_same_function(&wording, culprit);
    if (culprit && exiting && exiting != culprit)
        show_line(&wording, SAY("%s is inside exit(), called%s, which destroys what other threads "
                                "may still use",
                                say_thread(report, exiting), say_exit_place(report, exiting)));
    FOR_EACH (line, wording.evidence) {
        size_t length = strlen(*line);
        report_append(
            report, &report->notes,
            SAY("%s%s", say_capital(report, *line), (*line)[length - 1] == '.' ? "" : "."));
    }
}

/* "the region in main at x.c:9", for any runtime. */
static const char *say_construct(struct report *report, const struct report_thread *thread)
{
    const struct report_region *region = thread_region(report, thread);
    if (thread_in_explicit_task(report, thread) && region)
        return SAY("a task of %s", say_region(report, region));
    if (thread_in_team(report, thread))
        return say_region(report, region);
    return crash_is_in_construct(report, thread) ? "a region of LLVM's or Intel's runtime" : NULL;
}

static const char *say_inside(struct report *report, const struct report_thread *thread)
{
    const char *construct = say_construct(report, thread);
    return construct ? SAY(", inside %s", construct) : "";
}

/* A division, an assertion or a plain abort does not come of an index that is too large. */
static bool may_be_out_of_bounds(const struct report *report, const struct report_thread *thread)
{
    const char *message = report->crash ? report->crash->abort_message : NULL;
    if (report->signal != SIGABRT)
        return report->signal == SIGSEGV || report->signal == SIGBUS;
    if (message)
        return !frames_find(thread, "__assert_");
    return crash_first_frame(report, thread) > 0;
}

void word_crash_in_region(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    wording->headline = say_death(report);
    wording->message = SAY("%s%s.", wording->headline, say_inside(report, thread));
    show_fault(wording);
    bool others_are_there = show_threads_in_same_function(wording, thread);

    int64_t usual = nthreads_var(report, thread);
    if (report->signal == SIGSYS && has_seccomp(report))
        wording->remedy = "Have the filter allow that system call, or do not make it.";
    else if (thread_in_team(report, thread) && usual > 0 && thread->thread_num >= usual
             && may_be_out_of_bounds(report, thread))
        wording->remedy = "This thread's number is past the end of any array that is sized by "
                          "omp_get_max_threads(): if there is one, size it by the team, with "
                          "omp_get_num_threads() inside the region. Otherwise try a team of one.";
    else if (finding->region && finding->region->team_size == 1
             && finding->region->active_level == 0)
        wording->remedy =
            "The team has one thread, so its members did not race. Debug it as serial "
            "code, as with -fsanitize=address.";
    else
        wording->remedy = SAY(
            "See whether it also happens with a team of one (OMP_NUM_THREADS=1, and no "
            "num_threads clause). If not, look for data that %s without a lock, and for private "
            "variables that are used before they are set.",
            others_are_there ? "these threads share in that function" : "the threads share");
}

void word_exit_in_region(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const struct report_thread *culprit = crash_culprit(report);
    const char *who = say_thread(report, thread);
    const char *where = say_exit_place(report, thread);
    const char *call =
        SAY("%s called %s()%s%s%s", who, report->exit_call ? report->exit_call : "exit",
            report->exit_status ? SAY(" with status %d", report->exit_status) : "", where,
            say_inside(report, thread));

    if (!culprit) {
        wording->headline = say_death(report);
        wording->message = SAY("%s. The other threads are shown as they stood.", call);
        show_team(wording, thread);
        show_limits_of_crash(wording, thread);
        wording->remedy = "See the program's own output for why it gave up there.";
        return;
    }
    const char *signal = say_signal(report, report->signal);
    if (culprit == thread) {
        wording->headline = SAY("%s took %s inside exit(), called%s", who, signal, where);
        wording->message =
            SAY("%s, and took %s while that ran the exit handlers and destructors.", call, signal);
    } else {
        wording->headline = SAY("%s called exit()%s, and %s then took %s", who, where,
                                say_thread(report, culprit), signal);
        wording->message = SAY(
            "%s. That runs exit handlers and destructors while the other threads still use what "
            "they destroy. The fault most likely follows from it, and its line is innocent.",
            call);
    }
    show_line(wording, say_death(report));
    show_fault(wording);
    wording->remedy =
        thread_in_team(report, thread)
            ? "First see why the program gave up. Then record the error, leave the "
              "region, and exit after it; or use _exit or abort, which destroy nothing."
            : "Join the threads that run regions before the program exits; or use "
              "_exit, which destroys nothing.";
}
