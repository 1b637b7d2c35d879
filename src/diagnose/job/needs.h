/* The job's wait graph.  A rank goes on if any of its MPI calls returns, or if one of its threads
   can run without that; a call needs other ranks to go on.

   Like the graph of one process it errs one way only.  A rank that is not in the report may still
   send, and a message that may match is taken to match.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_NEEDS_H
#define DIAGNOSE_JOB_NEEDS_H

#include "process.h"

/* The nodes of the processes come first, and this one follows them. */
static inline node_t needs_missing_node(const struct job *job)
{
    return (node_t)job->processes.count;
}

/* Builds and solves it, and notes in each call what holds it. */
void needs_solve(struct job *job, struct solver *solver);

#endif
