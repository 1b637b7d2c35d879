/* Which process has started a rank.  Those that one has started are one job.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_LAUNCHER_H
#define OMPSTACK_COMMON_LAUNCHER_H

#include <sys/types.h>

/* The nearest ancestor that was not given the rank that `pid` has; 0 if it has none. */
pid_t launcher_of(pid_t pid);

#endif
