/* SPDX-License-Identifier: MIT */
#include "sums.h"

/* That a worker has no region follows from its owner's state, which is not in doubt. */
enum activity activity_withheld(enum activity activity)
{
    return activity == ACTIVITY_IDLE ? ACTIVITY_IDLE : ACTIVITY_UNKNOWN;
}

static struct profile_split without_false_waiting(const struct row_sums *row,
                                                  struct profile_split split)
{
    double moved = split.of[ACTIVITY_BARRIER] * row_false_part(row);
    split.spinning *= 1 - fraction(moved, split_total(&split) - split.of[ACTIVITY_WORK]);
    split.of[ACTIVITY_BARRIER] -= moved;
    split.of[ACTIVITY_WORK] += moved;
    return split;
}

struct profile_split cell_split(const struct row_sums *row, const struct cell *cell, bool withheld)
{
    if (!withheld)
        return without_false_waiting(row, cell->split);
    struct profile_split split = {0};
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        split.of[activity_withheld(activity)] += cell->split.of[activity];
    return split;
}
