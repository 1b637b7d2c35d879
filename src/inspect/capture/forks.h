/* What the kernel knows of a fork, which libompd cannot ask.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_FORKS_H
#define INSPECT_CAPTURE_FORKS_H

#include "inspect/snapshot/snapshot.h"

/* In a process that no fork has made, every missing worker has ended, whatever became of its stack
   afterwards.  Corrects the report's pools and regions by that. */
void forks_rule_out(const struct snapshot *snapshot);

#endif
