/* Each runtime's ICVs, and those in which a thread differs.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_ICVS_H
#define INSPECT_CAPTURE_ICVS_H

#include "inspect/snapshot/snapshot.h"

void icvs_capture_runtimes(struct snapshot *snapshot);
/* Frames can show that a jump has left the task which those came from.  It reads nothing new. */
void icvs_recheck_runtimes(struct snapshot *snapshot);
/* Reads only the tasks, which regions_capture has read already. */
void icvs_capture_threads(struct snapshot *snapshot);

#endif
