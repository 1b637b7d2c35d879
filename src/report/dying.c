/* SPDX-License-Identifier: MIT */
#include "dying.h"

#include <signal.h>
#include <string.h>

#include "util/text.h"

enum { MAX_RAISE_DEPTH = 8 /* glibc's frames within abort, inlined ones too */ };

/* Goes by the name alone, since a static program holds its C library.  `names` ends with NULL. */
static bool is_one_of(const struct report_frame *frame, const char *const *names)
{
    const char *name = frame->function;
    if (starts_with(name, "__GI_"))
        name += strlen("__GI_");
    while (*names && !same_text(name, *names))
        names++;
    return *names;
}

/* The index after the last frame, from `first` on, that runs one of `names`; else `first`. */
static size_t skip_calls(const struct report_thread *thread, size_t first, const char *const *names)
{
    size_t end = first;
    for (size_t i = first; i < MIN(thread->frames.count, first + MAX_RAISE_DEPTH); i++) {
        const struct report_frame *frame = thread->frames.items[i];
        if (frame->module && !same_text(frame->module, thread->frames.items[first]->module))
            break;
        if (is_one_of(frame, names))
            end = i + 1;
    }
    return end;
}

bool dying_is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE
           || signal == SIGTRAP || signal == SIGSYS;
}

size_t dying_past_raise(const struct report_thread *thread, size_t first)
{
    static const char *const checks[] = {"__libc_message", "malloc_printerr",  "__fortify_fail",
                                         "__chk_fail",     "__stack_chk_fail", NULL};
    static const char *const names[] = {"raise",  "gsignal", "pthread_kill", "kill",
                                        "__kill", "tgkill",  "abort",        NULL};
    size_t end = skip_calls(thread, first, names);
    /* In a static program only their names tell the C library's checks, such as __assert_fail. */
    while (end > first && end < thread->frames.count
           && (starts_with(thread->frames.items[end]->function, "__assert_")
               || is_one_of(thread->frames.items[end], checks)))
        end++;
    return end;
}

bool dying_raises_signal(const struct report_thread *thread, size_t first)
{
    return dying_past_raise(thread, first) > first;
}

bool dying_calls_abort(const struct report_thread *thread, size_t first)
{
    static const char *const names[] = {"abort", NULL};
    return skip_calls(thread, first, names) > first;
}

report_index_t dying_exit_frame(const struct report_thread *thread)
{
    static const char *const names[] = {"exit", "_exit", "_Exit", "quick_exit", NULL};
    for (size_t i = thread->frames.count; i-- > 0;)
        if (is_one_of(thread->frames.items[i], names))
            return (report_index_t)i;
    return REPORT_NONE;
}

const struct report_frame *dying_program_frame(const struct report_thread *thread, size_t first)
{
    for (size_t i = first; i < thread->frames.count; i++) {
        const struct report_frame *frame = thread->frames.items[i];
        if (frame->origin != ORIGIN_SYSTEM && frame->origin != ORIGIN_OPENMP)
            return frame;
    }
    return NULL;
}

bool report_is_crash(const struct report *report)
{
    return report->signal || report->exit_thread || (report->crash && report->crash->runtime_error);
}
