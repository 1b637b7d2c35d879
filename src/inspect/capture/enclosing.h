/* The loop or `single` that a thread is working in, by the source of its frames.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_ENCLOSING_H
#define INSPECT_CAPTURE_ENCLOSING_H

#include "inspect/snapshot/session.h"
#include "report/report.h"
#include "util/map.h"

/* LATE_WORK if there is none, or if it cannot be told.  `known` keeps the answer for each source
   line, so that a file is not read for it again; the caller clears it. */
enum lateness enclosing_construct(const struct session *session, const struct report_thread *thread,
                                  struct map *known);

/* The directive of that loop or `single`, if it ends with a barrier of its own.  Else, as for the
   next function, the line is 0. */
struct report_frame enclosing_barrier(const struct session *session,
                                      const struct report_thread *thread, struct map *known);
/* The barrier directive that `call`, which may be NULL, stands for. */
struct report_frame enclosing_explicit_barrier(const struct session *session,
                                               const struct report_frame *call, struct map *known);

#endif
