/* Reports on several processes at once.  Both commands complain of what they cannot read, go on
   with the rest, and leave the exit status to `output`.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMANDS_H
#define OMPSTACK_COMMANDS_H

#include "ompstack/common/options.h"
#include "ompstack/common/output.h"

/* ompstack [--children] PID... */
void job_report(const struct options *options, struct output *output);

/* ompstack merge REPORT... */
void job_merge(const struct options *options, struct output *output);

#endif
