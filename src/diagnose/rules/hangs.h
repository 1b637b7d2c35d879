/* Why threads cannot go on.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_HANGS_H
#define DIAGNOSE_RULES_HANGS_H

#include "finding.h"

void find_hang_causes(struct diagnosis *diagnosis);

#endif
