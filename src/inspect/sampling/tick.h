/* What the parts of sampling share.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_TICK_H
#define INSPECT_SAMPLING_TICK_H

#include "catalog.h"
#include "inspect/frames/symbolizer.h"

/* What has been worked out about addresses.  It lasts until the modules change or it is full. */
struct lore {
    struct snapshot home; /* has no threads; its report holds the symbolizer's frames */
    struct symbolizer symbolizer;
    struct flow *flow;
    struct map frames; /* the catalog's, by the address of the symbolizer's */
    struct map calls;  /* activity.c's: what each return address follows */
    struct map words;  /* activity.c's: what threads have waited on each word for */
    struct map locks;  /* the catalog's, by a lock's address and the call that waited */
    unsigned lock_searches;
};

struct tick {
    struct snapshot snapshot; /* its regions are the sample's teams, and its report holds that */
    struct sample *sample;
    struct lore *lore;
    struct catalog *catalog;
    uint64_t count; /* of the ticks before */
};

#endif
