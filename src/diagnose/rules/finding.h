/* Findings as data, and what the rules share to make them.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_FINDING_H
#define DIAGNOSE_RULES_FINDING_H

#include "diagnose/graph/hang.h"

enum {
    MAX_PER_KIND = 8,
    LASTING_MS = 200, /* a wait that lasts so long is not the usual ebb and flow of a team */
    MANY_SAMPLES = 10 /* from so many on, it is their shares that count, and not the last one */
};

/* Which form of its kind a finding has. */
enum reason {
    REASON_PLAIN,
    /* fork-after-parallel and missing-thread: by default, members of `region` are missing. */
    REASON_POOL,           /* workers of the thread's pool are */
    REASON_WORKER_FORKED,  /* the thread is a worker, whose pool's owner is */
    REASON_STACK_UNMAPPED, /* the thread has faulted on a lost worker's stack */
    REASON_OWNER_ENDS,     /* the thread ends inside its own region */
    /* wait-cycle: by default nothing can end it. */
    REASON_NON_OWNER,
    REASON_CANCELLING,
    /* blocked-forever */
    REASON_ORDERED,
    REASON_DOACROSS,
    /* outside-release: by default, `threads` might end the stall. */
    REASON_HANDLER,
    /* straggler: by default, the wait was seen to last. */
    REASON_ONE_MOMENT,
    REASON_SAMPLES, /* it came again and again */
    /* serialized-region: the ICV that did it. */
    REASON_MAX_ACTIVE_LEVELS,
    REASON_NEST,
    REASON_THREAD_LIMIT,
    REASON_NTHREADS,
    REASON_DYNAMIC
};

struct finding {
    enum finding_kind kind;
    enum reason reason;
    threads_t threads; /* those that it is about; a cycle's are in its order */
    threads_t waiters; /* those that they hold up */
    const struct report_region *region;
    /* shared-cpu: the CPU; oversubscribed: the CPUs; many-pools: the workers; contention: an index
       in the report's list */
    int64_t number;
    bool is_note; /* the evidence is too little for a finding, so only its message is given */
};

struct diagnosis {
    const struct report *report;
    struct hang hang;
    VECTOR(struct finding) findings;
};

/* Takes over the finding's vectors. */
#define FINDING_ADD(diagnosis, ...) VECTOR_ADD((diagnosis)->findings, (struct finding){__VA_ARGS__})

/* The caller frees the items of each of these. */
threads_t only_thread(const struct report_thread *thread);
threads_t copy_threads(const threads_t *threads);
/* The members with that outlook whose innermost region this is, and that pass the test. */
threads_t members_that(const struct diagnosis *diagnosis, const struct report_region *region,
                       enum outlook outlook, bool (*test)(const struct report_thread *thread));

bool waits_at_barrier(const struct report_thread *thread);

#endif
