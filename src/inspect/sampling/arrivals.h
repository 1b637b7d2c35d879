/* Without a stop, a barrier's count says how many threads spin at it, though not which.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_ARRIVALS_H
#define INSPECT_SAMPLING_ARRIVALS_H

#include "tick.h"

/* Splits each member whose activity is unknown in two, by the chance that it is at the barrier.
   The sample's list must have the room. */
void arrivals_apportion(struct tick *tick);

#endif
