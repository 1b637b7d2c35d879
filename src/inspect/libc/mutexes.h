/* glibc's mutexes, and the locks of the loader and of Fortran's units, which are such.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_MUTEXES_H
#define INSPECT_LIBC_MUTEXES_H

#include "inspect/snapshot/snapshot.h"

/* Reads what the next functions will want, and says whether the word looks like a mutex. */
bool mutexes_copy(const struct snapshot *snapshot, const struct seen_thread *thread);
/* Describes the wait, if it is for a mutex. */
bool mutexes_describe(const struct snapshot *snapshot, const struct seen_thread *thread);
/* After mutexes_describe for all threads: finds the mutex of a thread that glibc has parked,
   because the kernel told it that a priority-inheriting lock would deadlock. */
void mutexes_describe_parked(const struct snapshot *snapshot, const struct seen_thread *thread);

#endif
