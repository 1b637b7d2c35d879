/* Turns one process of a JSON report into the model, by the table that wrote it.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_DECODE_H
#define REPORT_JSON_DECODE_H

#include "report/report.h"
#include "stream.h"

/* A key that is absent counts as null, and one that is not known is passed over.  What comes back
   keeps the model's rules, whatever the file held.  NULL if the stream has failed. */
struct report *decode_process(struct stream *stream);

#endif
