/* Waits for threads that a fork left behind, or that have ended.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_MISSING_THREADS_H
#define DIAGNOSE_RULES_MISSING_THREADS_H

#include "finding.h"

void find_missing_threads(struct diagnosis *diagnosis);
/* A child whose lost workers' stacks have been unmapped crashes where it would have hung. */
void find_fault_after_fork(struct diagnosis *diagnosis, const struct report_thread *thread);

#endif
