/* Turns one process of a JSON report into the model, by the table that wrote it.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_DECODE_H
#define REPORT_JSON_DECODE_H

#include "events.h"
#include "report/report.h"

/* Takes the rest of an object whose first event has been taken.  A key that is absent counts as
   null, and one that is not known is passed over.  NULL on failure. */
struct report *decode_process(struct events *events);

#endif
