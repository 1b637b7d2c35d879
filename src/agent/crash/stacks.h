/* A spare stack for each thread of an OpenMP program, since its own may be what has run out.  It is
   the thread's alternate signal stack for as long as the program sets none.  The program is not
   shown it, and its handlers are moved off it.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_STACKS_H
#define AGENT_CRASH_STACKS_H

#include <signal.h>
#include <stdbool.h>

void stacks_start(void);

/* It needs no thread-local storage, which an overflow of a neighbouring stack may have wiped. */
bool stacks_is_spare(const stack_t *stack);

#endif
