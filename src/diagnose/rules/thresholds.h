/* The thresholds for findings about slowness that a report and a profile share.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_THRESHOLDS_H
#define DIAGNOSE_RULES_THRESHOLDS_H

#include "util/numbers.h"

/* A quota matters if the group was throttled in this share of the periods that were watched. */
#define THROTTLED_SHARE 0.25
/* A lock is contended if, on average, this share of a team waits for it. */
#define CONTENDED_SHARE 0.2

/* The largest team that a quota of `cpus` can keep running; at least 1.  Two threads lose less to a
   quota of 1.8 than one thread would. */
static inline int64_t threads_for_quota(double cpus)
{
    const double slack = 0.25;
    return (int64_t)MIN(MAX(cpus + slack, 1.0), (double)INT32_MAX);
}

#endif
