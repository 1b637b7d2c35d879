/* libgomp's fatal errors: it prints a line and calls exit.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CRASH_RUNTIME_ERROR_H
#define INSPECT_CRASH_RUNTIME_ERROR_H

#include "inspect/frames/symbolizer.h"

/* NULL unless libgomp has called exit in that thread.  It also names the region that the thread
   was starting. */
const struct report_runtime_error *runtime_error_read(const struct snapshot *snapshot,
                                                      struct symbolizer *symbolizer,
                                                      const struct seen_thread *seen);

#endif
