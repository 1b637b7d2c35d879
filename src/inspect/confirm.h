/* The second look, which a live process gets before it is called deadlocked or stalled.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CONFIRM_H
#define INSPECT_CONFIRM_H

#include "inspect/snapshot/snapshot.h"

/* Adds to the report's facts: which blocked threads have gone on, or that it could not be told. */
void confirm_hang(struct snapshot *snapshot);
/* Whether a thread that slept during the stop is known to have run since. */
bool confirm_has_woken(const struct snapshot *snapshot, const struct seen_thread *thread);

#endif
