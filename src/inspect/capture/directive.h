/* What only the source says of a directive: which kind of barrier it is, and its clauses.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_DIRECTIVE_H
#define INSPECT_CAPTURE_DIRECTIVE_H

#include "report/report.h"

/* STATE_WAIT_BARRIER if that cannot be told.  `built_ns` is when the file that holds the call was
   written, or 0 if that is not known: a source that is newer may have other lines by now. */
enum thread_state directive_classify_barrier(const struct report_frame *call, uint64_t built_ns);
/* The loop or `single` whose code holds that place: LATE_WORK if there is none, or if it or its
   schedule cannot be told.  `barrier_line` gets its directive's line if it ends with a barrier of
   its own, and else 0. */
enum lateness directive_enclosing(const struct report_frame *place, uint64_t built_ns,
                                  uint32_t *barrier_line);
/* Those that give each thread a copy of a variable, as in "private(work) reduction(+:grad)".  NULL
   if there are none, or if no directive is known to stand at that place. */
const char *directive_private_clauses(struct arena *arena, const struct report_frame *place,
                                      uint64_t built_ns);

#endif
