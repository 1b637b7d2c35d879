/* What report.h promises beyond the types of the members, for a report that came from a file.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_INVARIANTS_H
#define REPORT_JSON_INVARIANTS_H

#include "report/report.h"

void invariants_mend_frame(struct report_frame *frame);
/* Mends what filtering or sorting a report may have done.  Gives what else is wrong, or NULL. */
const char *invariants_establish(struct report *process);

#endif
