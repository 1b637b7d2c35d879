/* The limits around a process that lives on this machine.  A core records none.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIMITS_LIMITS_H
#define INSPECT_LIMITS_LIMITS_H

#include "inspect/snapshot/snapshot.h"

/* Follows crash_describe, since a crash is worth the counts that are dear to take. */
void limits_describe(const struct snapshot *snapshot);

#endif
