/* Whether a thread stays in one loop from sample to sample.  The same place in the code is not
   enough, since each item of its work may take it there.  So the registers and the stack must be
   unchanged too, but for what that loop itself writes.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_TRAILS_H
#define INSPECT_TRAILS_H

#include "inspect/flow/flow.h"
#include "inspect/snapshot/snapshot.h"

/* What a thread's samples have in common.  NULL if it cannot be followed. */
struct trail *trail_start(const struct snapshot *snapshot, const struct seen_thread *thread);
void trail_follow(struct trail *trail, const struct snapshot *snapshot,
                  const struct seen_thread *thread);
void trail_free(struct trail *trail);

/* Records the loop in the report, for a trail that has followed this snapshot.  If there is none,
   the trail is of no further use. */
bool trail_find_loop(const struct trail *trail, struct flow *flow, const struct snapshot *snapshot,
                     const struct seen_thread *thread);

#endif
