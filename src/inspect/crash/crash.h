/* The facts of a fatal signal, and of a fatal error of libgomp's.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CRASH_CRASH_H
#define INSPECT_CRASH_CRASH_H

#include "inspect/frames/symbolizer.h"

/* As a reader's two steps.  The second needs the bounds of the crashed thread's stack. */
void crash_copy(const struct snapshot *snapshot);
void crash_describe(const struct snapshot *snapshot, struct symbolizer *symbolizer);

#endif
