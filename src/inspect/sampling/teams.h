/* The teams that a tick's threads are in.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_TEAMS_H
#define INSPECT_SAMPLING_TEAMS_H

#include "tick.h"

/* Fills the snapshot's regions, without those of level 0, and says which each thread is in.  A
   worker that is on its way from or to the dock counts as in its owner's team. */
void teams_capture(struct tick *tick);
/* Once threads have their frames: fills the report's regions and the sample's teams. */
void teams_assemble(struct tick *tick);

#endif
