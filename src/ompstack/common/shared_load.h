/* What several processes ask of the CPUs at the same time.  Their reports are taken in turn, and
   each may fit the CPUs by itself.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_SHARED_LOAD_H
#define OMPSTACK_COMMON_SHARED_LOAD_H

#include "family.h"
#include "report/report.h"

struct shared_load;

/* NULL, at once, unless they seem to crowd some CPU.  The other two accept that. */
struct shared_load *shared_load_measure(const family_t *family);
/* `index` is the process's in the family. */
void shared_load_describe(const struct shared_load *load, size_t index, struct report *report);
void shared_load_free(struct shared_load *load);

#endif
