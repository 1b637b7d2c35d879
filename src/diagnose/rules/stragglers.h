/* Threads for which the rest of their team waits at a barrier.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_STRAGGLERS_H
#define DIAGNOSE_RULES_STRAGGLERS_H

#include "finding.h"

void find_stragglers(struct diagnosis *diagnosis);

/* Whether at least half of the team waits for some of the rest, at this moment.  If so, `holdup`
   has them, and the caller frees its vectors. */
bool team_is_held_up(const struct diagnosis *diagnosis, const struct report_region *region,
                     struct finding *holdup);
/* Whether it is only on its way through libgomp, as one is that has just been woken. */
bool thread_is_passing(const struct report_thread *thread);

#endif
