/* Stops every thread of a process, and lets them go again.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_TRACER_H
#define TARGET_LIVE_TRACER_H

#include "target/process/target.h"

/* Fills target->threads, which must be empty.  After a failure nothing is stopped. */
struct tracer *tracer_stop(struct target *target, struct failure *failure);

/* Gives the time, in nanoseconds, from the first thread stopped to the last released. */
uint64_t tracer_release(struct tracer *tracer);

#endif
