/* The variables that lead to locks: those that own one on the heap, and guards.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_HEAP_LOCKS_H
#define TARGET_HEAP_LOCKS_H

#include "target/process/target.h"

/* As the host's find_lock_paths.  The names last until the next call, or the target's release. */
void heap_locks_find(struct target *target, size_t count, const uint64_t *addresses,
                     const char **names);
/* As the host's find_guard. */
bool heap_locks_find_guard(struct target *target, struct thread *thread, uint64_t lock,
                           inspect_guard_t *guard);

#endif
