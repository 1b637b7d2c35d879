/* Allocation that never gives NULL.  Callers bound every size that comes from a target.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_MEMORY_H
#define UTIL_MEMORY_H

#include <stddef.h>

/* Sets what happens when memory runs out, which by default is abort.  `handler` must not return:
   a command exits, and a library that a debugger has loaded jumps back to its entry point. */
void memory_on_exhaustion(void (*handler)(void));

/* Gives `allocation`, which another library made, unless it is NULL. */
void *must_have(void *allocation) __attribute__((returns_nonnull));
/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

#endif
