/* The phrases that findings share.  Every string lives as long as the report.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_SAY_H
#define DIAGNOSE_TEXT_SAY_H

#include "diagnose/rules/finding.h"
#include "report/frames.h"

/* What a function of finding_kinds.def fills in. */
struct wording {
    struct report *report;
    bool is_explained; /* an earlier finding has named the hang's cause */

    const char *headline;     /* the report's summary, if this is the first finding to offer one */
    bool leads_while_running; /* it is the summary even if threads can still run */
    const char *message;      /* its first letter is made a capital */
    report_strings_t evidence;
    const char *remedy;
};

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

#define SAY(...) report_format(report, __VA_ARGS__)

void show_line(struct wording *wording, const char *line);
/* Says what the threads do, like ones together. */
void show_threads(struct wording *wording, const threads_t *threads);

/* `list`, which may be empty, with one more item: "a, b and c". */
const char *say_joined(struct report *report, const char *list, const char *item, bool is_last);
/* "0-2, 5 and 7". */
const char *say_numbers(struct report *report, const uint32_t *numbers, size_t count);
/* "thread 2", "threads 0-2, 5 and 7", from ascending numbers. */
const char *say_members(struct report *report, const report_numbers_t *numbers);
/* "thread 2", "threads 0 and 3 of region 4", "the main thread", "LWP 4711". */
const char *say_thread(struct report *report, const struct report_thread *thread);
const char *say_threads(struct report *report, const threads_t *threads);
/* "merge", as short as in a stack; "solver+0x11d4" in stripped code. */
const char *say_function(struct report *report, const struct report_frame *frame);
/* " in merge at cells.c:27", with as much as is known, which may be nothing. */
const char *say_frame(struct report *report, const struct report_frame *frame);
const char *say_place(struct report *report, const char *function, const char *file, uint32_t line);
/* The same for where a thread is, with the user's Python line if that is further out. */
const char *say_where(struct report *report, const struct report_thread *thread);
/* say_frame, and then the line of Python that has led to `site`, if there is one. */
const char *say_site(struct report *report, const struct report_thread *thread,
                     const struct report_frame *site);
/* "the region in main at solver.c:26". */
const char *say_region(struct report *report, const struct report_region *region);
/* "waits for lock a in f at x.c:3", "are in f at x.c:9": the verb agrees with `count`. */
const char *say_doing(struct report *report, const struct report_thread *thread, size_t count);
/* " in lock_cell at x.c:3, called in merge at x.c:9": where the holder took the lock. */
const char *say_held_from(struct report *report, const struct report_wait *wait);
/* "for lock a", "at a barrier". */
const char *say_wait(const struct report_thread *thread);
/* "sleep": the function that the program's innermost frame has called; NULL if it has no name. */
const char *say_library_call(struct report *report, const struct report_thread *thread);
/* The same, from frame `first` on, where the program has no frame that made the call: a region's
   body has left by a tail call, or the thread is the C library's own.  Else NULL. */
const char *say_call_without_caller(struct report *report, const struct report_thread *thread,
                                    size_t first);
/* "a handler of SIGALRM", or "a signal handler": the innermost that the thread is in. */
const char *say_handler(struct report *report, const struct report_thread *thread);
/* "8 MiB". */
const char *say_size(struct report *report, uint64_t bytes);
/* "SIGSEGV". */
const char *say_signal(struct report *report, int signal);
/* "SIGINT, SIGUSR1": those whose handlers might let the program go on. */
const char *say_handlers(struct report *report);
/* "no thread that can run will", or in a stall "none of the blocked threads can". */
const char *say_nobody_will(const struct report *report);
const char *say_capital(struct report *report, const char *text);

static inline const char *by_count(size_t count, const char *one, const char *several)
{
    return count == 1 ? one : several;
}

#endif
