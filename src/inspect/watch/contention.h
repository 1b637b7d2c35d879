/* Counts the members of teams that several stops find at each lock.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_WATCH_CONTENTION_H
#define INSPECT_WATCH_CONTENTION_H

#include "inspect/snapshot/session.h"

struct lock_counts;

struct lock_counts *contention_open(void);
void contention_close(struct lock_counts *counts);

/* Adds the session's latest report, which need not outlive the call. */
void contention_count(struct lock_counts *counts, const struct session *session,
                      const struct report *report);
/* Before another stop, which would wake them all: sees which of the latest waiters have run. */
void contention_note_wakeups(struct lock_counts *counts, const struct session *session);
/* If the latest waiters have all slept since, counts them again without a stop, and says so. */
bool contention_count_sleepers(struct lock_counts *counts, const struct session *session);
/* Whether more stops could still show that some lock is contended, and are needed for that. */
bool contention_is_open(const struct lock_counts *counts);
void contention_describe(const struct lock_counts *counts, struct report *report);

#endif
