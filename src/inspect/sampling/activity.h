/* What a thread is spending its time on.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_ACTIVITY_H
#define INSPECT_SAMPLING_ACTIVITY_H

#include "tick.h"

/* Sets `activity`, `lock`, `spinning` and `in_mpi`.  The report has the thread's frames and
   wait. */
void activity_find(struct tick *tick, const struct seen_thread *thread,
                   struct sampled_thread *sampled);

#endif
