/* Regions that a thread has left without ending them.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_ABANDONED_H
#define DIAGNOSE_RULES_ABANDONED_H

#include "finding.h"

void find_abandoned_regions(struct diagnosis *diagnosis);

#endif
