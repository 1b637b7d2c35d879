/* What lies behind a row's split: its members, late threads, locks and lines.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_DETAILS_H
#define PROFILE_DETAILS_H

#include "sums.h"

struct table_source {
    const struct process_sums *sums;
    bool too_few; /* the whole profile has too few samples for any split */
};

/* One of the sums that are merged into a row. */
struct part {
    const struct table_source *source;
    const struct row_sums *row;
    const char *withheld;
};

typedef VECTOR(struct part) parts_t; /* those of one process are together */

/* The last two are the table's totals, over all its processes. */
void details_add(struct arena *arena, struct profile_row *row, const parts_t *parts,
                 double thread_seconds, double elapsed);

#endif
