/* Moves the places where locks are set out of guards, to their callers.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_GUARDS_H
#define INSPECT_CAPTURE_GUARDS_H

#include "inspect/frames/symbolizer.h"

/* The report has its waits, holders and locks by then. */
void guards_leave(struct snapshot *snapshot, struct symbolizer *symbolizer);

#endif
