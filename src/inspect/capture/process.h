/* What the host knows of the process as a whole, and of each thread besides its stack.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_PROCESS_H
#define INSPECT_CAPTURE_PROCESS_H

#include "inspect/snapshot/snapshot.h"

/* Before the stop: notes which signal handlers are those of gompd's preloads. */
void process_copy(struct snapshot *snapshot);
void process_describe(struct snapshot *snapshot);
/* After the stacks have been unwound. */
void process_describe_threads(struct snapshot *snapshot);
/* Last, when the host has met all that it will. */
void process_add_warnings(struct snapshot *snapshot);

#endif
