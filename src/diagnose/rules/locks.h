/* Threads that wait for each other, and locks that nobody will release.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_LOCKS_H
#define DIAGNOSE_RULES_LOCKS_H

#include "finding.h"

void find_cycles(struct diagnosis *diagnosis);
/* Passes over the waits that the cycles found so far explain. */
void find_lost_locks(struct diagnosis *diagnosis);

#endif
