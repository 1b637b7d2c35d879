/* Where the job's waits end: the ranks that are the cause, and those that only wait for them.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_CAUSES_H
#define DIAGNOSE_JOB_CAUSES_H

#include "process.h"

enum { MAX_CAUSES = 64 /* that are described */ };

enum cause_kind {
    CAUSE_TROUBLE,   /* processes crashed or hang by their own diagnosis */
    CAUSE_CYCLE,     /* ranks wait for each other */
    CAUSE_NEAR_MISS, /* one has got a message with another tag or communicator than it awaits */
    CAUSE_ENDED,     /* one waits to exchange a message with ranks that are in MPI_Finalize */
    CAUSE_MISMATCH,  /* in their collectives on one communicator */
    CAUSE_BUSY,      /* ranks that others wait for are at work */
    CAUSE_MISSING,   /* ranks wait for some that are not in the report */
    CAUSE_UNKNOWN    /* what they wait for is not known */
};

/* Like causes are one.  Each list is in the order of the ranks. */
struct cause {
    enum cause_kind kind;
    enum grade grade;
    const struct trouble *trouble;
    size_t count; /* of the like causes */
    processes_t ranks;
    processes_t ended; /* in MPI_Finalize, and awaited by `ranks` */
    processes_t waiting;
};

typedef VECTOR(struct cause) causes_t;

/* The gravest first.  Where something has crashed or hangs, lesser causes are left out. */
causes_t causes_find(const struct job *job, const struct solver *solver);
void causes_free(causes_t *causes);

/* Whether it waits for a collective, blocking or not. */
static inline bool call_is_collective(const struct call *call)
{
    return call->collective || (!call->receive && !call->send && call->class != CALL_OTHER);
}

#endif
