/* Gathers like things.  A signature is a hash of all that would tell two of them apart.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_GROUP_H
#define RENDER_COMMON_GROUP_H

#include "report/report.h"
#include "util/hash.h"
#include "util/map.h"

/* By function, file and line.  `frame` may be NULL. */
uint64_t hash_place(uint64_t so_far, const struct report_frame *frame);

struct group {
    numbers_t members; /* in the order in which they were added */
    size_t position;   /* among the groups, by first member */
    int urgency;       /* the caller's: see groups_choose */
    void *data;        /* the caller's */
};

/* Zero it to begin. */
struct groups {
    struct group **items;
    size_t count;
    size_t capacity;
    struct map by_signature;
};

/* Gives the member's group. */
struct group *groups_add(struct groups *groups, uint64_t signature, int64_t member);
/* Moves the `count` most urgent groups to the front, where they keep their order. */
void groups_choose(struct groups *groups, size_t count);
/* How many members the groups from `first` on have. */
size_t groups_members_from(const struct groups *groups, size_t first);
void groups_release(struct groups *groups);

#endif
