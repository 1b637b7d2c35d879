/* Finds the descendants that use OpenMP, as they come, within a small share of a CPU.  It stops
   none. SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_FINDER_H
#define OMPSTACK_PROFILE_FINDER_H

#include "ompstack/common/options.h"
#include "util/vector.h"

struct finder {
    const struct options *options;
    numbers_t ancestors;
    numbers_t outsiders; /* descendants that are no part of the job, nor are their own */
    VECTOR(struct descendant) known; /* at the last search, by id */
    uint64_t due;                    /* the time of the next search */
    int64_t last_pid;                /* that the kernel had given out at the last search */
    unsigned listings_left;
    uint64_t last_change;
    uint64_t paid_until;
};

/* Calls `found` once for each.  The time that it takes counts as the search's. */
void finder_search(struct finder *finder, void (*found)(void *context, pid_t pid), void *context);
void finder_release(struct finder *finder);

#endif
