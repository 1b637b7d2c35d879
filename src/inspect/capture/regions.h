/* Asks the library about pools, regions and tasks.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_REGIONS_H
#define INSPECT_CAPTURE_REGIONS_H

#include "inspect/snapshot/snapshot.h"

/* Reads pools, regions and started tasks, after threads_capture.  Run again with frames, it adds
   what they prove. */
void regions_capture(struct snapshot *snapshot);
/* At most `limit` of each region. */
void regions_capture_pending_tasks(struct snapshot *snapshot, size_t limit);

#endif
