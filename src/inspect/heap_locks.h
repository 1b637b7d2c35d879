/* Names for awaited locks that lie in no variable.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_HEAP_LOCKS_H
#define INSPECT_HEAP_LOCKS_H

#include "inspect/frames/symbolizer.h"

/* Gives the symbolizer those that it finds.  The threads have their waits by then. */
void heap_locks_name(const struct snapshot *snapshot, struct symbolizer *symbolizer);

#endif
