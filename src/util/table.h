/* A growing array, and a hash table from 64-bit keys.  Both start zeroed.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_TABLE_H
#define UTIL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Gives a new, zeroed last item, or NULL if there is no memory.  Earlier items may move. */
#define VECTOR_ADD(vector)                                                                         \
    ((__typeof__((vector).items))vector_add(&(vector).items, &(vector).count, &(vector).capacity,  \
                                            sizeof(__typeof__(*(vector).items))))
void *vector_add(void *items_pointer, size_t *count, size_t *capacity, size_t size);

/* For anything with `items` and `count`. */
#define FOR_EACH(item, vector)                                                                     \
    for (__typeof__(*(vector).items) *(item) = (vector).items;                                     \
         (item) && (item) < (vector).items + (vector).count; (item)++)

typedef struct table {
    uint64_t *keys;
    int32_t *values;
    size_t count;
    size_t capacity;
} table_t;

/* Gives -1 for a key that is absent, as 0 always is. */
int32_t table_get(const table_t *table, uint64_t key);
/* False if there is no memory. */
bool table_put(table_t *table, uint64_t key, int32_t value);
void table_free(table_t *table);

/* Folds `value` into a running hash. */
uint64_t hash_add(uint64_t hash, uint64_t value);

#endif
