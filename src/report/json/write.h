/* A report as JSON, written as it goes: one list item a line.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_WRITE_H
#define REPORT_JSON_WRITE_H

#include <stdio.h>

#include "keys.h"

void json_report_begin(FILE *stream);
/* `index` counts the processes before it.   */
void json_report_add(FILE *stream, const struct report *process, size_t index);
/* `job` may be NULL. */
void json_report_end(FILE *stream, const struct job_report *job);

/* A document that is no report: the format, and `item` under the key `name`. */
void json_document(FILE *stream, const char *name, const struct key_shape *shape, const void *item);

#endif
