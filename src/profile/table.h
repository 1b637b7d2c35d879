/* Merges the sums of some processes into a table, by the constructs' places in the source.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_TABLE_H
#define PROFILE_TABLE_H

#include "details.h"

/* `rows`, unless it is NULL, gets the table's row for the index of each row_sums. */
void table_make(struct arena *arena, struct profile_table *table,
                const struct table_source *sources, size_t count, const struct profile_row **rows);

/* Why the row's split is withheld, or NULL. */
const char *row_withheld(const struct table_source *source, const struct row_sums *row);

#endif
