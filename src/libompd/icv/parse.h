/* What a given libgomp makes of an environment, malformed values included. */
#ifndef GOMPD_ICV_PARSE_H
#define GOMPD_ICV_PARSE_H

#include "text.h"

enum gompd_setting {
    GOMPD_SETTING_NTHREADS, /* a list by nesting level; empty when not set */
    GOMPD_SETTING_BIND,     /* likewise */
    GOMPD_SETTING_STACKSIZE,
    GOMPD_SETTING_WAIT_POLICY,
    GOMPD_SETTING_SPIN_COUNT,
    GOMPD_SETTING_THROTTLED_SPIN_COUNT,
    GOMPD_SETTING_DISPLAY_AFFINITY,
    GOMPD_SETTING_TARGET_OFFLOAD,
    GOMPD_SETTING_ALLOCATOR,
    GOMPD_SETTING_DEBUG,
    GOMPD_SETTING_COUNT
};

enum { GOMPD_MAX_LIST_ITEMS = 256 }; /* libgomp has at most 255 active levels */

/* A setting that is no list has one item. */
struct gompd_items {
    size_t count;
    uint64_t item[GOMPD_MAX_LIST_ITEMS];
};

struct gompd_dialect {
    int gcc_major;
    uint64_t ulong_max;
};

/* Unavailable where the outcome depends on more than the environment. */
ompd_rc_t gompd_parse_setting(const struct gompd_text *environment,
                              const struct gompd_dialect *dialect, enum gompd_setting setting,
                              struct gompd_items *items);

#endif
