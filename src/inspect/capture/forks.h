/* Corrects libompd's account of missing workers by what only the tool knows.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_FORKS_H
#define INSPECT_CAPTURE_FORKS_H

#include "inspect/snapshot/snapshot.h"

/* In a process that no fork has made, every missing worker has ended, whatever became of its stack
   afterwards.  Corrects the report's pools and regions by that. */
void forks_rule_out(const struct snapshot *snapshot);

/* Without a stop, a pool that changes while it is read may seem to have lost workers.  That is kept
   only if its owner has gone on waiting for them, which takes the second look. */
void forks_discard_torn(struct report *report);

#endif
