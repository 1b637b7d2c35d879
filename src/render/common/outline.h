/* A report sorted into sections, with like threads, tasks and regions grouped.  The text and the
   picture are both drawn from it.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_OUTLINE_H
#define RENDER_COMMON_OUTLINE_H

#include "stack.h"

/* The groups' members are indices into the report's arrays. */
struct section {
    const struct report_region *region; /* NULL for those that are no parallel region */
    struct groups threads;              /* those whose innermost region this is */
    struct groups tasks;                /* explicit ones */
    struct groups regions;              /* started from this one */
    uint64_t signature;
    int urgency;
};

enum outline_part {
    OUTLINE_SERIAL,   /* the root: serial code, and the regions that it has started */
    OUTLINE_UNPLACED, /* OpenMP's threads whose region is not known */
    OUTLINE_OUTSIDE,
    OUTLINE_HELPERS, /* libraries' own threads, unless one matters to a finding or holds a lock */
    OUTLINE_IDLE,
    OUTLINE_PART_COUNT
};

struct outline {
    const struct report *report;
    struct section parts[OUTLINE_PART_COUNT];
    struct section *regions; /* by index; unused for those of level 0 */
    struct stack stack;      /* for whoever draws */
    /* Equal for processes that do the same, whatever their ids, addresses and loop counts. */
    uint64_t state;
};

struct outline *outline_new(const struct report *report, bool runtime_frames);
void outline_free(struct outline *outline);

/* For OUTLINE_OUTSIDE, which also gets the threads of a libgomp that cannot be read. */
const char *outline_outside_heading(const struct outline *outline);

/* The thread that stands for a group.  It is the last, so a worker if there is one, whose stack
   shows where it joins that of the thread that started the region. */
const struct report_thread *outline_sample(const struct outline *outline,
                                           const struct group *threads);

#endif
