/* Gives each thread of the report its Python frames, and finds the native frames that run them.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_PLACING_H
#define INSPECT_PYTHON_PLACING_H

#include "states.h"

void placing_assemble(const struct cpython *python, const struct snapshot *snapshot,
                      python_states_t *states);

#endif
