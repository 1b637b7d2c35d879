/* Counts how often a thread comes to one instruction, without stopping or tracing it.  At a call's
   return address, that tells a call which lasts from one that is made again and again.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_RETURNS_H
#define TARGET_LIVE_RETURNS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Gives a descriptor, whose closing ends the count, or -1 where the machine or the kernel's
   settings allow no hardware breakpoint. */
int returns_watch(pid_t lwp, uint64_t address);
bool returns_count(int descriptor, uint64_t *count);

#endif
