/* The pages of a running process that the last ticks have needed.  One system call copies them all
   while its threads are stopped, so that they show one moment.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_WORKING_SET_H
#define TARGET_LIVE_WORKING_SET_H

#include "live.h"

enum page_state { PAGE_OLD, PAGE_WANTED, PAGE_COPIED, PAGE_UNREADABLE };

struct set_page {
    uint64_t address;
    uint64_t last_use; /* the last tick that has needed it without having wanted it */
    uint64_t last_wanted;
    uint64_t stay;
    enum page_state state;
    uint8_t *bytes;
};

/* Set `live`, and zero the rest, to begin. */
struct working_set {
    struct live *live;
    struct map by_address;
    VECTOR(struct set_page) pages;
    uint64_t tick;
};

void working_set_release(struct working_set *set);

/* Forgets the last tick's copies, and the pages that have fallen out of use. */
void working_set_begin(struct working_set *set);
/* Adds the pages from `start` to `end` to those that the next copy takes, even if it has them. */
void working_set_want(struct working_set *set, uint64_t start, uint64_t end);
/* The first of a tick takes the whole set, and a later one what has been wanted since. */
void working_set_copy(struct working_set *set);
/* Later reads show the process as it is then. */
void working_set_forget_copies(struct working_set *set);

/* A struct reader's function.  What was not copied is read now, and joins the set. */
size_t working_set_read(void *source, uint64_t address, size_t size, void *buffer);

#endif
