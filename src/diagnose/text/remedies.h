/* The advice about slowness, and its thresholds, that a report and a profile share.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_REMEDIES_H
#define DIAGNOSE_TEXT_REMEDIES_H

#include "report/report.h"

/* A quota matters if the group was throttled in this share of the periods that were watched. */
#define THROTTLED_SHARE 0.25
/* A lock is contended if, on average, this share of a team waits for it. */
#define CONTENDED_SHARE 0.2

/* The largest team that a quota of `cpus` can keep running; at least 1. */
int64_t threads_for_quota(double cpus);

const char *remedy_cpu_quota(struct arena *arena, double cpus);
const char *remedy_idle_spinning(void);
/* `call` is the library's function that takes the lock, such as "rand", or NULL. */
const char *remedy_contention(enum wait_kind kind, const char *call);
/* `library` has a pool of its own among the busy threads, as a thread's `helper`; or NULL. */
const char *remedy_oversubscribed(struct arena *arena, const char *library);
/* For `processes` that share `cpus`. */
const char *remedy_crowded_host(struct arena *arena, int64_t processes, int64_t cpus);

#endif
