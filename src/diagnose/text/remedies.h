/* The advice about slowness that a report and a profile share.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_REMEDIES_H
#define DIAGNOSE_TEXT_REMEDIES_H

#include "diagnose/rules/thresholds.h"
#include "report/report.h"

const char *remedy_cpu_quota(struct arena *arena, double cpus);
const char *remedy_straggler(enum lateness activity);
const char *remedy_idle_spinning(void);
/* `call` is the library's function that takes the lock, such as "rand", or NULL. */
const char *remedy_contention(enum wait_kind kind, const char *call);
/* `library` has a pool of its own among the busy threads, as a thread's `helper`; or NULL. */
const char *remedy_oversubscribed(struct arena *arena, const char *library);
/* For `processes` that share `cpus`. */
const char *remedy_crowded_host(struct arena *arena, int64_t processes, int64_t cpus);

#endif
