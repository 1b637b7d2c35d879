/* Locks that a team queues for again and again.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_CONTENTION_H
#define DIAGNOSE_RULES_CONTENTION_H

#include "finding.h"

/* With fewer, a lock that is seldom held would too often be caught by chance. */
enum { CONTENTION_CHECKS = 10 };

/* Says whether it has found any. */
bool find_contention(struct diagnosis *diagnosis);

#endif
