/* Idle workers that use a CPU each.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_SPINNING_H
#define DIAGNOSE_RULES_SPINNING_H

#include "finding.h"

void find_idle_spinning(struct diagnosis *diagnosis);
/* False if its workers are known to spin no longer than by default, which is milliseconds. */
bool may_spin_long(const struct report *report, report_index_t runtime);

#endif
