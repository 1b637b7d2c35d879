/* Gathers like things.  A likeness is a 64-bit hash of all that would tell two of them apart.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_GROUP_H
#define RENDER_COMMON_GROUP_H

#include "report/report.h"
#include "util/table.h"

typedef uint64_t likeness_t;

likeness_t like_number(likeness_t so_far, uint64_t number);
/* `text` may be NULL. */
likeness_t like_text(likeness_t so_far, const char *text);
/* By function, file and line.  `frame` may be NULL. */
likeness_t like_place(likeness_t so_far, const struct report_frame *frame);

struct numbers {
    int64_t *items;
    size_t count;
    size_t capacity;
};

/* False if there is no memory. */
bool numbers_append(struct numbers *numbers, int64_t number);
/* For qsort and bsearch. */
int numbers_compare(const void *left, const void *right);

struct group {
    struct numbers members; /* in the order in which they were added */
    size_t position;        /* among the groups, by first member */
    int urgency;            /* the caller's: see fold_choose */
    void *data;             /* the caller's */
};

/* Zero it to begin. */
struct fold {
    struct group **items;
    size_t count;
    size_t capacity;
    table_t positions;
};

bool fold_has(const struct fold *fold, likeness_t likeness);
/* Gives the member's group, or NULL if there is no memory. */
struct group *fold_add(struct fold *fold, likeness_t likeness, int64_t member);
/* Moves the `count` most urgent groups to the front, where they keep their order.  Nothing can be
 * added afterwards. */
void fold_choose(struct fold *fold, size_t count);
/* How many members the groups from `first` on have. */
size_t fold_members_from(const struct fold *fold, size_t first);
void fold_release(struct fold *fold);

#endif
