/* SPDX-License-Identifier: MIT */
#include "vector.h"

enum { FIRST_CAPACITY = 8 };

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    size_t larger = MAX(MAX(needed, 2 * *capacity), FIRST_CAPACITY);
    items = must_have(reallocarray(items, larger, size));
    *capacity = larger;
    return items;
}

static int compare_keys(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void keyed_sort(void *items, size_t count, size_t size)
{
    const char *bytes = items;
    for (size_t i = 1; i < count; i++) {
        if (compare_keys(bytes + (i - 1) * size, bytes + i * size) > 0) {
            qsort(items, count, size, compare_keys);
            return;
        }
    }
}

void *keyed_floor(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low ? (char *)items + (low - 1) * size : NULL;
}
