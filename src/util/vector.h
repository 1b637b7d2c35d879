/* A growing array.  All zeroes is an empty one; free its `items`.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_VECTOR_H
#define UTIL_VECTOR_H

#include <stdlib.h>

#include "memory.h"
#include "numbers.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* Makes room for `more` items.  Earlier ones may move. */
#define VECTOR_RESERVE(vector, more)                                                               \
    ((vector).items = vector_grow((vector).items, &(vector).capacity, (vector).count + (more),     \
                                  sizeof(__typeof__(*(vector).items))))

/* Gives the new item's index. */
#define VECTOR_ADD(vector, ...)                                                                    \
    (VECTOR_RESERVE(vector, 1), (vector).items[(vector).count] = (__VA_ARGS__), (vector).count++)

/* The rest serve anything that has `items` and `count`. */

/* `item` points to each in turn.  The loop must not add to the vector. */
#define FOR_EACH(item, vector)                                                                     \
    for (__typeof__(*(vector).items) *(item) = (vector).items, *item##_stop = VECTOR_END(vector);  \
         (item) != item##_stop; (item)++)
#define VECTOR_END(vector) ((vector).count ? (vector).items + (vector).count : (vector).items)

/* For items whose first member is a uint64_t, the key. */
void keyed_sort(void *items, size_t count, size_t size);
void *keyed_floor(const void *items, size_t count, size_t size, uint64_t key);

#define VECTOR_SORT(vector) keyed_sort((vector).items, (vector).count, sizeof *(vector).items)
/* The last item whose key is at most `key`, or NULL. */
#define VECTOR_FLOOR(vector, key)                                                                  \
    ((__typeof__((vector).items))keyed_floor((vector).items, (vector).count,                       \
                                             sizeof *(vector).items, key))

/* Ids, indexes, ranks and the like.  VECTOR_SORT orders them if none is negative. */
typedef VECTOR(int64_t) numbers_t;

#endif
