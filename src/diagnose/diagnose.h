/* Says what state a process is in, and why.  It reads only the report: no target and no clock.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_DIAGNOSE_H
#define DIAGNOSE_DIAGNOSE_H

#include "report/report.h"

/* Replaces the report's diagnosis with one made from its facts.  One that has too few, as the
   first release stored them, keeps its own and gets a warning. */
void diagnose_report(struct report *report);

#endif
