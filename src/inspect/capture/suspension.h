/* Whether something outside keeps a process from running.  Only the kernel knows that, so a core
   does not show it.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_SUSPENSION_H
#define INSPECT_CAPTURE_SUSPENSION_H

#include "inspect/snapshot/snapshot.h"

/* Before the stop, which would hide the process's own state. */
void suspension_capture(struct snapshot *snapshot);

#endif
