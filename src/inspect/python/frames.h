/* Copies the Python frames of each thread state, while the target is stopped.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_FRAMES_H
#define INSPECT_PYTHON_FRAMES_H

#include "states.h"

/* Gives the number of threads whose frames were not sound, and are left out. */
size_t frames_copy(const struct cpython *python, const struct snapshot *snapshot,
                   python_states_t *states);

#endif
