/* Reads JSON reports back, one process at a time.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_READ_H
#define REPORT_JSON_READ_H

#include <stdio.h>

#include "report/report.h"
#include "util/failure.h"

/* `process` keeps the rules of report.h, and is freed when the visitor returns. */
typedef void (*read_visitor_t)(struct report *process, void *data);

/* Visits each process of each report in the file, as far as they are whole and valid.  A failure's
   message says what is wrong with the rest, and is worded to follow the file's name. */
bool read_reports(FILE *file, read_visitor_t visit, void *data, struct failure *failure);

#endif
