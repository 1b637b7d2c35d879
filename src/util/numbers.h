/* Counting, bits and ordering.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_NUMBERS_H
#define UTIL_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))
/* -1, 0 or 1, as qsort wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The unsigned integer that `size` bytes hold. */
static inline uint64_t decode_unsigned(const void *bytes, size_t size, bool big_endian)
{
    const uint8_t *byte = bytes;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | byte[big_endian ? i : size - 1 - i];
    return value;
}

#endif
