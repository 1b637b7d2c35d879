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

#endif
