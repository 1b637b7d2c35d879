/* What the agent knows of this process.  Reading its records takes no lock and calls nothing, so it
   is safe in a handler.  Without the agent every answer is false.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_OPENMP_H
#define AGENT_CRASH_OPENMP_H

#include <stdbool.h>

bool openmp_is_loaded(void);
bool openmp_is_runtime_code(const void *address);
/* Whether the calling thread is inside a parallel region or a task. */
bool openmp_is_in_construct(void);

#endif
