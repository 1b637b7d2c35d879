/* Hashes that are built up a piece at a time, starting from 0.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_HASH_H
#define UTIL_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Every bit of the result depends on every bit given, so hashes may also be summed, which is how
   a set gets one that ignores its order. */
static inline uint64_t hash_number(uint64_t so_far, uint64_t number)
{
    uint64_t bits = so_far * 0x9e3779b97f4a7c15u + number + 1;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

uint64_t hash_bytes(uint64_t so_far, const void *bytes, size_t size);
/* `text` may be NULL. */
uint64_t hash_text(uint64_t so_far, const char *text);

#endif
