/* pthread_once, on which call_once is built.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_ONCE_H
#define INSPECT_LIBC_ONCE_H

#include "inspect/snapshot/snapshot.h"

/* Whether the awaited word holds what a control does while its routine runs. */
bool once_is_in_progress(const gompd_wait_info_t *wait);
/* Whether a thread whose frames have no names sleeps in glibc's pthread_once. */
bool once_is_awaited(const struct snapshot *snapshot, const struct seen_thread *thread);
/* The thread that runs the routine for which that one waits, or NULL if that is not certain. */
const struct seen_thread *once_find_runner(const struct snapshot *snapshot,
                                           const struct seen_thread *waiter);

#endif
