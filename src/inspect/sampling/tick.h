/* What the parts of sampling share.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_TICK_H
#define INSPECT_SAMPLING_TICK_H

#include "catalog.h"
#include "inspect/frames/symbolizer.h"
#include "paces.h"

/* What has been worked out about addresses.  It lasts until the modules change or it is full. */
struct lore {
    struct snapshot home; /* has no threads; its report holds the symbolizer's frames */
    struct symbolizer symbolizer;
    struct flow *flow;
    struct map frames;    /* the catalog's, by the address of the symbolizer's */
    struct map calls;     /* the entry point that each return address follows */
    struct map subjects;  /* and the constant that is passed to it */
    struct map words;     /* what threads have waited for on each word */
    struct map awaited;   /* the last tick at which a construct's locks were awaited */
    struct map locks;     /* the catalog's, by a lock's address and the call that waited */
    struct map enclosing; /* the construct around each source line */
    unsigned lock_searches;
    ompd_icv_id_t implicit_icv; /* says whether a task is implicit */
    int64_t spin_count;         /* libgomp's, once a pool has been seen */
    bool has_spin_count;
};

struct tick {
    struct snapshot snapshot; /* its regions are the sample's teams, and its report holds that */
    struct sample *sample;
    struct lore *lore;
    struct catalog *catalog;
    struct paces *paces;
    uint64_t number; /* from 1 */
    uint64_t time;
    uint64_t last_time;       /* of the tick before */
    ompd_addr_t *task_bodies; /* of the explicit task that each thread runs, or 0 */
    bool met_other_runtime;   /* LLVM's or Intel's, in a thread's stack */
};

#endif
