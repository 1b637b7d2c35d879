/* When and where the kernel runs the thread of ompstack that samples.  Each request may be refused,
   which only makes samples less fair.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_OWN_TURNS_H
#define TARGET_LIVE_OWN_TURNS_H

#include <sys/types.h>

/* From Linux 6.12, a thread that asks for short turns gets a busy CPU as soon as it wakes.  Else
   ticks would come late, and mostly when a thread of the target has gone to sleep. */
void own_turns_shorten(void);

/* How many CPUs it was given. */
int own_turns_cpu_count(void);

/* Keeps it on the CPU where that thread last ran, if it was given that one.  With `lwp` 0 it may
   use all of them again. */
void own_turns_follow(pid_t pid, pid_t lwp);

#endif
