/* ompstack merge REPORT...
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_MERGE_H
#define OMPSTACK_MERGE_H

#include "ompstack/common/options.h"
#include "ompstack/common/output.h"

/* Complains of what it cannot read, goes on with the rest, and leaves the status to `output`. */
void merge_command(const struct options *options, struct output *output);

#endif
