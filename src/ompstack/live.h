/* ompstack [--children] PID...
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_LIVE_H
#define OMPSTACK_LIVE_H

#include "ompstack/common/options.h"
#include "ompstack/common/output.h"

/* Complains of what it cannot read, goes on with the rest, and leaves the status to `output`. */
void live_command(const struct options *options, struct output *output);

#endif
