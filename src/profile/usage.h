/* What the kernel has counted for a process so far.  Not known is as in report.h.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_USAGE_H
#define PROFILE_USAGE_H

#include "report/sample.h"

struct thread_usage {
    report_lwp_t lwp;
    uint64_t running_ns;
    uint64_t queued_ns;    /* ready to run, and without a CPU */
    enum thread_user user; /* as far as the sampler knows now */
};

struct usage {
    uint64_t time_ns;
    LIST(struct thread_usage) threads; /* all, not only OpenMP's */
    report_numbers_t cpus;             /* that any of them may use */
    struct report_limits limits;       /* only those of the CPU quota */
};

struct process_sums;

/* Adds what has been counted since the last reading. */
void usage_add(struct process_sums *process, const struct usage *usage);

#endif
