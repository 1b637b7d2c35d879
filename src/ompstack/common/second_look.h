/* Ranks that exchange messages for ever look like ranks that wait for each other.  So where the
   job's verdict depends on it, those in MPI are looked at again.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_SECOND_LOOK_H
#define OMPSTACK_COMMON_SECOND_LOOK_H

#include "options.h"

struct first_look {
    pid_t pid;
    struct report *report;
    uint64_t time; /* by clock_ns, when it was over */
};

/* Records in the reports what has stood still, and for how long.  Takes no time if none needs it,
   and at most two more looks and JOB_STALL_MS.  The ranks may be only some of their job's. */
void second_look_take(const struct first_look *looks, size_t count, const struct options *options);

#endif
