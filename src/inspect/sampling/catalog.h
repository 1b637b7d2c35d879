/* The frames, constructs and locks that samples point to.  Equal ones are one object, and none
   refers to the target, so they outlast its exec and its end.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_CATALOG_H
#define INSPECT_SAMPLING_CATALOG_H

#include "report/sample.h"
#include "util/map.h"

/* All zeroes is an empty one. */
struct catalog {
    struct arena arena;
    struct map texts; /* these are by a hash of the contents */
    struct map frames;
    struct map constructs;
    struct map locks;
};

void catalog_release(struct catalog *catalog);

/* Frames are equal if their source lines are; without lines, their functions; else their addresses.
   Once the catalog is full, a new one stands for its whole module. */
const struct report_frame *catalog_frame(struct catalog *catalog, const struct report_frame *frame);
/* NULL if neither its body nor its call is known, and once the catalog is full. */
const struct sampled_construct *catalog_construct(struct catalog *catalog,
                                                  const struct report_region *region,
                                                  const struct sampled_construct *parent);
/* Once the catalog is full, a new one has no name. */
const struct sampled_lock *catalog_lock(struct catalog *catalog, enum wait_kind kind,
                                        const char *name);

#endif
