/* The locks and critical sections that are held or awaited.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_LOCKS_H
#define INSPECT_CAPTURE_LOCKS_H

#include "inspect/frames/symbolizer.h"

/* While the target is stopped: reads those that the agent knows to be held. */
void locks_capture(struct snapshot *snapshot);
/* After waits_describe: lists those, and then the others that are awaited. */
void locks_assemble(struct snapshot *snapshot, struct symbolizer *symbolizer);

#endif
