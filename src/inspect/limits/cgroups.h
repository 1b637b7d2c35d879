/* The limits of a process's control groups, of version 1 or 2.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIMITS_CGROUPS_H
#define INSPECT_LIMITS_CGROUPS_H

#include "report/report.h"

/* Sets the cgroup's members of `limits`.  `own` and `process` are directories such as /proc/self
   and /proc/4711. */
void cgroups_read(const char *own, const char *process, struct report_limits *limits);

/* The directory of the process's group if that is frozen, else NULL. */
const char *cgroups_frozen(struct arena *arena, const char *own, const char *process);

#endif
