/* Memory that is freed all at once.  All zeroes is an empty arena.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_ARENA_H
#define UTIL_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *spare;
    size_t spare_size;
};

/* Zeroed. */
void *arena_allocate(struct arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
void *arena_duplicate(struct arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
/* NULL stays NULL. */
const char *arena_copy(struct arena *arena, const char *text);
const char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
/* Takes over memory from malloc, such as a large vector's items. */
void arena_adopt(struct arena *arena, void *memory);
void arena_release(struct arena *arena);

/* An array that lies in an arena.  FOR_EACH serves it. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
    }

/* Makes it `length` zeroed items. */
#define LIST_ALLOCATE(arena, list, length)                                                         \
    ((list).count = (length),                                                                      \
     (list).items = arena_allocate(arena, (list).count, sizeof(__typeof__(*(list).items))))

/* Only for a list that has grown by this alone since its count was last 0.  Earlier items may
   move. */
#define LIST_ADD(arena, list, ...)                                                                 \
    ((list).items =                                                                                \
         arena_grow(arena, (list).items, (list).count, sizeof(__typeof__(*(list).items))),         \
     (list).items[(list).count] = (__VA_ARGS__), (list).count++)
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

#endif
