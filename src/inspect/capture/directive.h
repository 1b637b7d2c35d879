/* Tells from the source what kind of barrier a call to GOMP_barrier is.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_DIRECTIVE_H
#define INSPECT_CAPTURE_DIRECTIVE_H

#include "report/report.h"

/* STATE_WAIT_BARRIER if that cannot be told.  `built_ns` is when the file that holds the call was
   written, or 0 if that is not known: a source that is newer may have other lines by now. */
enum thread_state directive_classify_barrier(const struct report_frame *call, uint64_t built_ns);

#endif
