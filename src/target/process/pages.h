/* Copies of a target's pages: those kept for after a stop, and a bounded cache of recent ones.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_PROCESS_PAGES_H
#define TARGET_PROCESS_PAGES_H

#include "target/elf/headers.h"
#include "util/map.h"
#include "util/vector.h"

struct block {
    uint8_t *bytes;
    size_t pages;
};

/* All zeroes is an empty one. */
struct pages {
    struct map kept;
    VECTOR(struct block) blocks;
    size_t unused; /* pages at the end of the last block */
    struct recent_page *recent;
};

void pages_clear(struct pages *pages);

/* Has the kernel provide room for `count` pages now, so that a stop need not wait for it. */
void pages_reserve(struct pages *pages, size_t count);

/* Room for `count` adjacent pages, for the caller to fill and then to add.  NULL past the limit. */
uint8_t *pages_take(struct pages *pages, size_t count);
void pages_add(struct pages *pages, uint64_t address, uint8_t *bytes);

/* Each takes a page's start, and gives NULL if the page cannot be had. */
const uint8_t *pages_find(const struct pages *pages, uint64_t address);
const uint8_t *pages_keep(struct pages *pages, const struct reader *source, uint64_t address);
/* What this gives lasts until the next call. */
const uint8_t *pages_borrow(struct pages *pages, const struct reader *source, uint64_t address);
/* Whether no page has only been borrowed since the last clearing. */
bool pages_are_all_kept(const struct pages *pages);

#endif
