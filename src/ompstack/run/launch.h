/* Starts the program, with the agent and gompd-run.so in its environment.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_LAUNCH_H
#define OMPSTACK_RUN_LAUNCH_H

#include "notices.h"
#include "ompstack/common/options.h"
#include "ompstack/common/relay.h"

/* As program_start.  `notices` need not be open.  Says what will be missed for want of a library,
   and sets `*sees_crashes`. */
bool launch_program(const struct options *options, const struct notices *notices,
                    struct relay *relay, bool *sees_crashes, struct failure *failure);

#endif
