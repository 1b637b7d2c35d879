/* Hangs in which a thread waits for what it has itself begun: in a signal handler, or in an I/O
   statement within another.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_LIBRARY_WAITS_H
#define DIAGNOSE_RULES_LIBRARY_WAITS_H

#include "finding.h"

/* Handlers that wait for a lock whose holder is not known.  Call it before find_lost_locks. */
void find_blocked_handlers(struct diagnosis *diagnosis);
/* Gives each cycle of one thread its own kind, if it has one, and drops the findings about locks
   that say less than one about a handler.  It comes after all other rules about hangs. */
void refine_self_waits(struct diagnosis *diagnosis);

#endif
