/* Turns the library's answers into the report's runtimes, threads, pools, regions and tasks.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_ASSEMBLE_H
#define INSPECT_CAPTURE_ASSEMBLE_H

#include "inspect/frames/symbolizer.h"

void assemble_report(struct snapshot *snapshot, struct symbolizer *symbolizer);

/* Sets its function, file and line from its body and call site. */
void assemble_region_place(struct report_region *reported);
enum schedule assemble_schedule(const gompd_loop_info_t *info);

#endif
