/* A thread's logical stack, in the catalog's frames.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_CALL_PATHS_H
#define INSPECT_SAMPLING_CALL_PATHS_H

#include "tick.h"

/* Gives each of the sample's threads its stack.  It comes after their activities, since it moves
   the frame that started each region to the line of the directive. */
void call_paths_assemble(struct tick *tick);

#endif
