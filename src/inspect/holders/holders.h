/* Who holds the critical sections and locks that threads wait for, where neither libgomp nor the
   agent has a record: see docs/holders.md.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_HOLDERS_HOLDERS_H
#define INSPECT_HOLDERS_HOLDERS_H

#include "inspect/frames/symbolizer.h"

/* Call it once the report's waits have all other holders.  It also says how each is known. */
void holders_find(const struct snapshot *snapshot, struct symbolizer *symbolizer);

#endif
