/* The loaded files that a report's frames lie in, and what it takes to find their source later.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_MODULES_H
#define INSPECT_FRAMES_MODULES_H

#include "inspect/snapshot/snapshot.h"

/* Lists `file` in the report, unless it is there.  `listed` holds the indexes by start address.
   What this gives lasts until the next call. */
const struct report_module *modules_list(const struct snapshot *snapshot, struct map *listed,
                                         const struct loaded_file *file);

#endif
