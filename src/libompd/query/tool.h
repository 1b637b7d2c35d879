/* The tool's callback tables, the library's only global, and memory from the tool. */
#ifndef GOMPD_QUERY_TOOL_H
#define GOMPD_QUERY_TOOL_H

#include <stdbool.h>

#include "gompd.h"

/* Returns a failed status to the caller. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        ompd_rc_t try_rc_ = (call);                                                                \
        if (try_rc_ != ompd_rc_ok)                                                                 \
            return try_rc_;                                                                        \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { GOMPD_OPENMP_5_0 = 201811 };

struct gompd_tool {
    bool initialized;
    ompd_word_t api_version;
    /* Kept after ompd_finalize: real clients release handles later. */
    ompd_callbacks_t standard;
    gompd_tool_callbacks_t extension;
};

extern struct gompd_tool gompd_tool;

/* Zeroed memory for `count` items; ompd_rc_nomem also if the size overflows.  `out` points to a
   pointer of any type. */
ompd_rc_t gompd_alloc(size_t count, size_t size, void *out);
/* Accepts NULL. */
void gompd_free(const void *memory);
/* A copy that the tool frees. */
ompd_rc_t gompd_copy_string(const char *text, const char **copy);
/* Makes room for `needed` items in the growing array that `items` points to. */
ompd_rc_t gompd_reserve(void *items, size_t *capacity, size_t needed, size_t size);

#endif
