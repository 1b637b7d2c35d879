/* What must happen for one wait to end.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_GRAPH_NEED_H
#define DIAGNOSE_GRAPH_NEED_H

#include "report/report.h"
#include "util/hash.h"
#include "util/map.h"

typedef VECTOR(const struct report_thread *) threads_t;

/* libgomp lets any thread unset a lock, and glibc lets any unlock a default mutex.  Both are
   forbidden, and yet some programs use a lock as a semaphore. */
enum ownership {
    OWNERSHIP_USUAL, /* a lock may be a semaphore only where the waits look like such a use */
    OWNERSHIP_KEPT,
    OWNERSHIP_BROKEN /* any thread may release any lock that does not refuse */
};

struct assumptions {
    enum ownership ownership;
    bool handlers_run;      /* a signal handler may post a semaphore or wake a futex */
    bool only_interrupted;  /* a waiter on one of those that woke has not gone on */
    bool mpi_never_returns; /* by default a thread in MPI runs, since another rank may serve it */
    bool memory_is_private; /* where that is not known */
    /* If not NULL, the LWPs of the only threads that would end a wait which is not known to need
       them.  The others are bystanders. */
    const struct map *insiders;
};

enum need_kind {
    NEED_ANYONE,     /* any running thread could end the wait */
    NEED_PROGRAM,    /* any but a library's helper could */
    NEED_NOBODY,     /* a signal handler or another process could too */
    NEED_ANY_MEMBER, /* any member of `region` could */
    NEED_ALL,        /* it cannot end until every one of `threads` goes on */
    NEED_ABSENT      /* it needs a thread that does not exist */
};

/* The threads at one barrier share one. */
struct need {
    enum need_kind kind;
    const struct report_region *region;
    threads_t threads; /* those that it is known to await, whatever its kind */
                       /* The rest is the graph's. */
    bool met;
    bool frees_anyone;  /* once it is met, a thread runs that could meet NEED_ANYONE */
    bool frees_program; /* and NEED_PROGRAM */
    bool reaches_cycle;
    bool is_sorted;
    size_t next_edge;
    uint32_t search;
};

/* Indexes that keep the work for all threads linear. */
struct need_finder {
    const struct report *report;
    struct assumptions assumptions;
    bool *in_ring;      /* by thread: holders alone lead back to it, through another */
    struct map runners; /* a threads_t for each parent task and each taskgroup */
};

void need_finder_init(struct need_finder *finder, const struct report *report,
                      struct assumptions assumptions);
void need_finder_free(struct need_finder *finder);

/* Whether only something that the graph knows of could end its wait. */
bool need_is_blocked(const struct need_finder *finder, const struct report_thread *thread);
/* For a thread that is blocked.  The caller frees the items of `threads`. */
struct need need_of(const struct need_finder *finder, const struct report_thread *thread);

#endif
