/* Findings that are not hangs: why a program is slow, or has so many threads.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_SLOWNESS_H
#define DIAGNOSE_RULES_SLOWNESS_H

#include "finding.h"

void find_slowness(struct diagnosis *diagnosis);
/* Whether an ICV keeps this nested region to one thread. */
bool nesting_serializes(const struct report *report, const struct report_region *region);

#endif
