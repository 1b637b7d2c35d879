/* More threads than the CPUs, or the CPU time, that they are given.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_CROWDING_H
#define DIAGNOSE_RULES_CROWDING_H

#include "finding.h"

/* What a load must cover before it is judged. */
enum { LOAD_CHECKS = 8, THROTTLED_PERIODS = 2 };

/* What some threads ask of the CPUs. */
struct demand {
    int64_t busy;   /* those that were ready at nearly every check */
    int64_t active; /* at any */
    double ready;   /* how many were, on average */
    double used;    /* the CPUs' worth of time that they got */
};

/* With `without_mpi`, threads that the report has in MPI are left out: they may only be waiting. */
struct demand load_demand(const struct report_load *load, const struct report *report,
                          bool without_mpi);
bool demand_exceeds(const struct demand *demand, int64_t cpus);

/* `is_contended`: threads that fight for a lock are ready to run, and fewer would not be a cure. */
void find_crowding(struct diagnosis *diagnosis, bool is_contended);

#endif
