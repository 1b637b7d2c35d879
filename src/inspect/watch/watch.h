/* One stop shows a moment, and a healthy program has moments that look slow.  Where a stop suggests
   a cause of slowness, this watches the process for a short time, and records what it measures.  It
   also adds up what the samples of a session show.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_WATCH_WATCH_H
#define INSPECT_WATCH_WATCH_H

#include "inspect/snapshot/snapshot.h"

/* Before a sample's stop, which wakes every thread. */
void watch_before_sample(struct session *session);
/* The part that needs the snapshot.  Without `may_wait`, it takes a few milliseconds at most. */
void watch_snapshot(struct snapshot *snapshot, bool is_sample, bool may_wait);
/* The rest.  `stop_again` gives a further report, with frames and waits, or NULL. */
void watch_report(struct session *session, struct report *report, bool may_wait,
                  struct report *(*stop_again)(struct session *session));
/* Forgets what has been added up. */
void watch_release(struct session *session);

#endif
