/* The most that removing a loss could save of the elapsed time.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_GAINS_H
#define PROFILE_GAINS_H

#include "details.h"

/* Of the elapsed time: so much in regions that were not identified could be any row's. */
#define MUCH_UNIDENTIFIED 0.05

/* Both need the table's `seconds`. */
struct profile_gain gains_of_row(const struct profile_table *table, const parts_t *parts);
/* Sets what the table says of serial code. */
void gains_add_scaling(struct profile_table *table, const struct table_source *sources,
                       size_t count);

#endif
