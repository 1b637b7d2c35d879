/* Who could release whom, and so which threads can never go on.

   It errs one way only: whatever is not proven blocked is taken to be running, and a wait that is
   not understood could be ended by any running thread.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_GRAPH_GRAPH_H
#define DIAGNOSE_GRAPH_GRAPH_H

#include "inspect/snapshot/snapshot.h"

typedef enum need_kind {
    need_anyone,     /* any running thread could end the wait */
    need_any_member, /* any member of `region` could */
    need_all,        /* it cannot end until every one of `threads` goes on */
    need_absent      /* it needs a thread that does not exist */
} need_kind_t;

/* What must happen for a wait to end.  The threads at one barrier share one. */
typedef struct need {
    need_kind_t kind;
    const region_t *region;
    threads_t threads; /* those that it is known to await, whatever its kind */
    bool met;
    uint32_t mark;
} need_t;

typedef struct graph {
    snapshot_t *snapshot;
    VECTOR(need_t) needs;
    bool anyone_runs;
    uint32_t last_mark;
} graph_t;

/* Sets each thread's `fate` and `need`. */
void graph_solve(graph_t *graph, snapshot_t *snapshot);
void graph_free(graph_t *graph);
/* NULL for a thread that is free. */
need_t *graph_need(const graph_t *graph, const thread_t *thread);

/* The shortest cycle of waits from `thread` back to it, starting with it; false if there is none.
 */
bool graph_find_cycle(graph_t *graph, thread_t *thread, threads_t *cycle);
/* The stuck threads, if they make a deadlock; it is left empty otherwise. */
void graph_find_deadlock(graph_t *graph, threads_t *stuck);
/* The threads of every outermost team, and any serial code, that is wholly blocked in OpenMP. */
void graph_find_stall(const graph_t *graph, threads_t *stalled);

bool wait_is_for_lock(const thread_t *thread);
bool wait_is_at_region_end(const thread_t *thread);
bool wait_is_at_inner_barrier(const thread_t *thread);
size_t region_count_members(const region_t *region, gompd_presence_t presence);

#endif
