/* Reads JSON reports back, one process at a time.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_READ_H
#define REPORT_JSON_READ_H

#include "report/report.h"
#include "stream.h"

/* `process` lasts until the visitor returns. */
typedef void (*read_visitor_t)(const struct report *process, void *data);

/* Visits each process of each report in the stream, as far as they are whole and valid.  On false,
   the stream's error says what is wrong with the rest. */
bool read_reports(struct stream *stream, read_visitor_t visit, void *data);

#endif
