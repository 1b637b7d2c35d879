/* Tells from the source what kind of barrier a call to GOMP_barrier is.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_DIRECTIVE_H
#define INSPECT_CAPTURE_DIRECTIVE_H

#include "report/report.h"

typedef enum barrier_source {
    barrier_source_unknown,
    barrier_source_directive,
    barrier_source_workshare
} barrier_source_t;

barrier_source_t directive_classify_barrier(const struct report_frame *call);

#endif
