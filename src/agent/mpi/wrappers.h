/* For each recorded call, the function that takes the library's place.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_WRAPPERS_H
#define AGENT_MPI_WRAPPERS_H

#include "agent/loaded.h"
#include "calls.h"

/* Has the wrappers pass their calls on to the library in `file`. */
void wrappers_bind(const struct loaded_file *file);

/* NO_CALL unless `symbol` is the MPI_ or PMPI_ name of a call that is recorded. */
enum call_id wrapped_call(const char *symbol);
const void *wrapper_of(enum call_id id);

#endif
