/* Each thread's name, CPUs and use of them.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_DETAILS_H
#define TARGET_LIVE_DETAILS_H

#include "proc.h"

/* All zeroes is an empty one. */
struct details {
    struct map by_lwp;
    struct thread_record *latest;
};

void details_clear(struct details *details);

/* Reads them for every thread, ahead of a stop: just after one, all threads look runnable.  Also
   reads the ids in the process's own namespace, if it has one. */
void details_remember(struct details *details, pid_t pid, bool in_namespace);

/* What is true now, but the first time with the state that was remembered.  It lasts until the
   next call. */
bool details_get(struct details *details, pid_t pid, pid_t lwp, inspect_thread_details_t *found);

uint64_t details_inner_lwp(const struct details *details, pid_t pid, pid_t lwp);

#endif
