/* MPI_Abort has the launcher kill the process, which so may never come to an exit.  gompd-run.so is
   therefore told of it first.  This works for any MPI, whether its ABI is known or not.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_ABORTS_H
#define AGENT_MPI_ABORTS_H

#include "agent/loaded.h"
#include "calls.h"

/* The library that watched_abort calls, or NULL.  Sets `*is_new` if it has just been chosen. */
const struct loaded_file *aborts_find_library(const struct loaded *loaded, bool *is_new);
bool is_abort(const char *symbol);
int watched_abort(word communicator, int status);

#endif
