/* The crashes that OpenMP has a hand in.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_CRASHES_H
#define DIAGNOSE_RULES_CRASHES_H

#include "finding.h"

void find_crash_causes(struct diagnosis *diagnosis);

/* How far below the stack pointer a function may touch. */
enum { STACK_PROBE_REACH = 64 * 1024 };

#endif
