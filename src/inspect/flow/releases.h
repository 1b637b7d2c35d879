/* Which functions take and release OpenMP's locks, and whether they release only their own.  A set
   of kinds has a bit for each.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_RELEASES_H
#define INSPECT_FLOW_RELEASES_H

#include "callees.h"
#include "parts.h"

/* False only if the function that `head` starts certainly takes no lock itself. */
bool releases_may_acquire(struct flow *flow, const struct part *head);
/* The kinds that `callee` may release for its caller.  Partial inlining can leave the start of a
   critical section in the caller, and move its end to a function of its own. */
unsigned releases_of_callee(struct flow *flow, const struct part *caller,
                            const struct callee *callee);
/* Whether each omp_unset_lock in the process releases what its own function has set. */
bool releases_are_all_paired(struct flow *flow);

#endif
