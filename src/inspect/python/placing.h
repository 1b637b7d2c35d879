/* Gives each thread of the report its Python frames, and finds the native frames that run them.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_PLACING_H
#define INSPECT_PYTHON_PLACING_H

#include "states.h"

/* Corrects the `thread` of a state whose frames prove to lie on another stack, or clears it. */
void placing_assemble(const struct cpython *python, const struct snapshot *snapshot,
                      python_states_t *states);

#endif
