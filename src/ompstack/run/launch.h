/* Starts the program, with the agent and gompd-run.so in its environment.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_LAUNCH_H
#define OMPSTACK_RUN_LAUNCH_H

#include "notices.h"
#include "ompstack/common/options.h"
#include "relay.h"

/* As a shell has them. */
enum { STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL = 128 };

/* Gives `relay` its program and its witness.  `notices` need not be open.  Says what will be missed
   for want of a library, and sets `*sees_crashes`.  A child that cannot execute the program
   complains, and exits with one of the statuses above. */
bool launch_program(const struct options *options, const struct notices *notices,
                    struct relay *relay, bool *sees_crashes, struct failure *failure);

#endif
