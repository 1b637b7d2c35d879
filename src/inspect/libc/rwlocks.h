/* glibc's read-write locks, which record a writer and only count their readers.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_RWLOCKS_H
#define INSPECT_LIBC_RWLOCKS_H

#include "inspect/snapshot/snapshot.h"

void rwlocks_copy(const struct snapshot *snapshot, const struct seen_thread *thread);
/* For a thread that is in a call which takes such a lock: finds the lock and its writer. */
void rwlocks_describe(const struct snapshot *snapshot, const struct seen_thread *thread,
                      bool is_writer);

#endif
