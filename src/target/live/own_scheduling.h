/* When and where the kernel runs the thread of ompstack that samples.  Each request may be refused,
   which only makes samples less fair.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_OWN_SCHEDULING_H
#define TARGET_LIVE_OWN_SCHEDULING_H

#include <sched.h>
#include <sys/types.h>

/* From Linux 6.12, a thread that asks for short turns gets a busy CPU as soon as it wakes.  Else
   ticks would come late, and mostly when a thread of the target has gone to sleep. */
void own_scheduling_shorten_turns(void);

/* Those that it was given.  Empty on a machine with more CPUs than a set holds. */
const cpu_set_t *own_scheduling_cpus(void);

/* Keeps it on the CPU where that thread last ran, if it was given that one.  With `lwp` 0 it may
   use all of them again. */
void own_scheduling_follow(pid_t pid, pid_t lwp);

#endif
