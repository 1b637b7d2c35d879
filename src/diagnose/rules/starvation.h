/* Teams whose ready tasks have no thread to run them.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_STARVATION_H
#define DIAGNOSE_RULES_STARVATION_H

#include "finding.h"

/* For a deadlock, or a stall that is supposed to be one.  With `on_locks`, finds the teams that
   wait only for locks, which may as well have been taken in the wrong order; else the others. */
void find_starved_tasks(struct diagnosis *diagnosis, bool on_locks);

#endif
