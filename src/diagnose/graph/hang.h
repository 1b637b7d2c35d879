/* Whether a process hangs, and how certain that is.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_GRAPH_HANG_H
#define DIAGNOSE_GRAPH_HANG_H

#include "graph.h"

/* What the report does not know, and on which the verdict depends. */
enum doubt {
    DOUBT_NONE,
    DOUBT_HANDLERS, /* it is a deadlock unless there is a handler to end it */
    DOUBT_SHARING,  /* it would be a deadlock if the awaited memory were private */
    DOUBT_WAKING    /* it hangs if the waiters that woke were only interrupted by signals */
};

struct hang {
    struct graph graph;
    enum report_release release;
    enum doubt doubt;
    bool is_unproven; /* it was read while it ran, and not seen a second time */
    bool is_deadlock;
    /* Those that no thread can release: a deadlock, unless a signal handler could. */
    threads_t stuck;
    threads_t stalled;   /* otherwise, the teams and serial code that are wholly blocked */
    threads_t releasers; /* and the threads that might release them */
};

void hang_find(struct hang *hang, const struct report *report);
/* What a stall would be if no bystander, handler or other process ever acted: a deadlock,
   whose cause is the stall's; or nothing, if it is known to await a thread that runs. */
void hang_without_bystanders(struct hang *supposed, const struct hang *hang);
void hang_free(struct hang *hang);

/* The stalled or the stuck threads: at most one of the lists has any. */
static inline const threads_t *hang_waiters(const struct hang *hang)
{
    return hang->stalled.count ? &hang->stalled : &hang->stuck;
}

/* The signals whose handlers might be there to let the program go on: bit N - 1 for signal N. */
uint64_t hang_useful_handlers(const struct report *report);

#endif
