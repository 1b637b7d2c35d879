/* Reports on each of several live processes.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_SURVEY_H
#define OMPSTACK_COMMON_SURVEY_H

#include "family.h"
#include "output.h"

struct survey_counts {
    size_t reports;
    size_t failures;
};

/* Complains of what it cannot read, goes on with the rest, and leaves the status to `output`. */
struct survey_counts survey_family(const family_t *family, const struct options *options,
                                   struct output *output);

#endif
