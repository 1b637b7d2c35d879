/* Who could release whom, and so which threads can never go on.

   It errs one way only: whatever is not proven blocked is taken to be running, and a wait that is
   not understood could be ended by any running thread.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_GRAPH_GRAPH_H
#define DIAGNOSE_GRAPH_GRAPH_H

#include "need.h"

enum outlook {
    OUTLOOK_FREE,    /* not blocked, or not known to be */
    OUTLOOK_PARKED,  /* an idle worker or a sleeping helper: it is no part of a hang */
    OUTLOOK_WAITING, /* blocked, and something can still release it */
    OUTLOOK_STUCK    /* blocked for good */
};

struct graph {
    const struct report *report;
    struct node *nodes; /* one for each of the report's threads */
    VECTOR(struct need) needs;
    bool anyone_runs;
    bool program_runs;    /* some thread that runs is no library's helper */
    threads_t deadlocked; /* the stuck threads, if they make a deadlock; else empty */
    uint32_t searches;
};

void graph_solve(struct graph *graph, const struct report *report, struct assumptions assumptions);
void graph_free(struct graph *graph);

enum outlook graph_outlook(const struct graph *graph, const struct report_thread *thread);
/* NULL for a thread that is free. */
struct need *graph_need(const struct graph *graph, const struct report_thread *thread);

/* The shortest cycle of waits from `thread` back to it, starting with it; empty if there is none.
   The caller frees its items. */
threads_t graph_find_cycle(struct graph *graph, const struct report_thread *thread);

#endif
