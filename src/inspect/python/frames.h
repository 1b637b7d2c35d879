/* Copies the Python frames of each thread state, while the target is stopped.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_FRAMES_H
#define INSPECT_PYTHON_FRAMES_H

#include "states.h"

/* The code objects that a profile's ticks have read.  All zeroes is an empty one. */
struct code_cache {
    struct map codes; /* by address */
    struct map lines; /* by code and offset */
    struct arena arena;
    size_t bytes;
    uint64_t walks;
};

void code_cache_clear(struct code_cache *cache);

/* Gives the number of threads whose frames were not sound, and are left out. */
size_t frames_copy(const struct cpython *python, const struct snapshot *snapshot,
                   python_states_t *states, struct code_cache *cache);

#endif
