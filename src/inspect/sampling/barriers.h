/* Which of a region's barriers a team waits at.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_BARRIERS_H
#define INSPECT_SAMPLING_BARRIERS_H

#include "tick.h"

/* Sets `barrier` in the sample's threads, whose activities must be known. */
void barriers_place(struct tick *tick);

#endif
