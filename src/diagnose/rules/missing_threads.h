/* Waits for threads that a fork left behind, or that have ended.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_MISSING_THREADS_H
#define DIAGNOSE_RULES_MISSING_THREADS_H

#include "finding.h"

void find_missing_threads(struct diagnosis *diagnosis);

#endif
