/* Turns the library's answers into the report's runtimes, threads, pools, regions and tasks.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_ASSEMBLE_H
#define INSPECT_CAPTURE_ASSEMBLE_H

#include "inspect/frames/symbolizer.h"

void assemble_report(struct snapshot *snapshot, struct symbolizer *symbolizer);

#endif
