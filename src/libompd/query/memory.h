/* Reading the target, and keeping what was read for as long as it is held. */
#ifndef GOMPD_QUERY_MEMORY_H
#define GOMPD_QUERY_MEMORY_H

#include "map.h"
#include "query.h"

enum { GOMPD_LINE_SIZE = 64, GOMPD_LINE_BITS = 10 };

struct gompd_line {
    uint64_t hold; /* the one that filled it */
    ompd_addr_t address;
    uint64_t valid; /* a bit for each byte */
    uint8_t bytes[GOMPD_LINE_SIZE];
};

struct gompd_memory {
    unsigned holds;
    unsigned bulk_holds;
    uint64_t hold; /* counts outermost holds */
    /* Exact reads.  A new line replaces the one in its slot, so a call allocates nothing. */
    struct gompd_line lines[1 << GOMPD_LINE_BITS];
    /* Whole pages, under a bulk hold. */
    struct gompd_map page_index;
    uint8_t **pages;
    size_t pages_capacity;
    size_t pages_allocated;
    size_t pages_used;
    /* The page read last, since a struct's fields are read one after another; 0 if none. */
    ompd_addr_t last_page;
    uint64_t last_index;
};

/* gompd_read_bytes for code and strings, whose end is not known beforehand.  It may read a little
   more, but never from another page. */
ompd_rc_t gompd_read_ahead(struct gompd_target *target, ompd_addr_t address, size_t size,
                           void *bytes);

/* The same for an unsigned integer. */
ompd_rc_t gompd_read_code(struct gompd_target *target, ompd_addr_t address, size_t size,
                          uint64_t *value);

void gompd_memory_drop_pages(struct gompd_memory *memory);

#endif
