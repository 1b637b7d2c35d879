/* Memory that a core should hold and does not: it is cut off, or coredump_filter left it out.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_CORE_GAPS_H
#define TARGET_CORE_GAPS_H

#include "core.h"

/* Sentences, with the remedy. */
extern const char gaps_causes_of_cut[];

/* Follows the reading of the notes.  Sets `has_gaps`, and warns of each cause. */
void gaps_find(struct core *core, const struct headers *headers);

/* NULL if the core is not cut off.  The caller frees it. */
char *gaps_describe_cut(const struct core *core);

#endif
