/* Finds the agent, gompd-run.so and gompd-mpi.so, and starts the program with them preloaded.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_PRELOADS_H
#define OMPSTACK_RUN_PRELOADS_H

#include "notices.h"
#include "ompstack/common/options.h"
#include "ompstack/common/relay.h"

/* As program_start.  `notices` need not be open.  Says what will be missed for want of a library,
   and sets `*sees_crashes`. */
bool preloads_start_program(const struct options *options, const struct notices *notices,
                            struct relay *relay, bool *sees_crashes, struct failure *failure);

#endif
