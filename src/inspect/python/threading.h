/* What the module `threading` knows of each thread.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_THREADING_H
#define INSPECT_PYTHON_THREADING_H

#include "states.h"

/* The main interpreter's threading._active, which maps idents to Thread objects; or 0.  It is made
   once, and the search for it is long, so that is done while the target runs. */
ompd_addr_t threading_find_active(const struct cpython *python);

void threading_copy_names(const struct cpython *python, const struct snapshot *snapshot,
                          const python_states_t *states, ompd_addr_t active);

/* The ident of a Thread object that is running, or 0. */
uint64_t threading_ident(const struct cpython *python, ompd_addr_t active, ompd_addr_t object);

#endif
