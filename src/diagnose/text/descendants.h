/* Points from a process to those of its descendants that may be the ones to look at.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_DESCENDANTS_H
#define DIAGNOSE_TEXT_DESCENDANTS_H

#include "report/report.h"

/* "its descendants 12 and 13 (python) look stuck", or else that they use OpenMP or MPI.  NULL if
   the report has none. */
const char *say_descendants(struct report *report);
/* A sentence with the command that reports on them. */
const char *say_descendants_remedy(struct report *report);

#endif
