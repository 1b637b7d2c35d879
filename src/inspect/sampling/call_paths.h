/* A thread's logical stack, in the catalog's frames.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_CALL_PATHS_H
#define INSPECT_SAMPLING_CALL_PATHS_H

#include "tick.h"

/* Comes first: moves the frame that started each region to the line of its directive. */
void call_paths_place_regions(struct tick *tick);

sampled_stack_t call_paths_make(struct tick *tick, const struct seen_thread *thread,
                                enum activity activity);

#endif
