/* What a profile's text and its picture share: the parts into which they split the threads' time.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_COLUMNS_H
#define RENDER_COMMON_COLUMNS_H

#include "profile/profile.h"

enum { COLUMN_MPI = ACTIVITY_COUNT, COLUMN_ASLEEP, COLUMN_COUNT };

struct column {
    int source; /* an activity, or one of those */
    const char *title;
    const char *words;
};

/* In the order in which they are shown, work first. */
extern const struct column columns[COLUMN_COUNT];

#define FOR_EACH_COLUMN(name)                                                                      \
    for (const struct column *(name) = columns; (name) < columns + COLUMN_COUNT; (name)++)

/* To a reader, neither MPI nor sleep is work. */
double column_share(const struct column *column, const struct profile_split *split);

/* "38%", "<1%" */
const char *columns_percent(struct arena *arena, double share);
/* "38% of the threads' time was work" */
const char *columns_summary(struct arena *arena, const struct profile_split *split);
/* "process 4711 (solver)", "4 ranks (solver)" */
const char *columns_subject(struct arena *arena, const struct profile *profile);

#endif
