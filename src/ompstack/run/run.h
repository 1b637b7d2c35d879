/* ompstack run: starts a program with the agent, and reports if it deadlocks, crashes or overruns.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_RUN_H
#define OMPSTACK_RUN_RUN_H

#include "ompstack/common/options.h"

/* Gives ompstack's exit status. */
int run_command(const struct options *options);

#endif
