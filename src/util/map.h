/* A hash table from 64-bit keys to pointers, or to indexes.  All zeroes is an empty one.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_MAP_H
#define UTIL_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t capacity;
    size_t count;
};

/* NULL for a key that is absent. */
void *map_get(const struct map *map, uint64_t key);
/* `value` is not NULL. */
void map_put(struct map *map, uint64_t key, void *value);
void map_reserve(struct map *map, size_t count);
/* Empties it.  `release`, if any, is given each value. */
void map_clear(struct map *map, void (*release)(void *value));

/* -1 for a key that is absent. */
int32_t map_get_index(const struct map *map, uint64_t key);
void map_put_index(struct map *map, uint64_t key, size_t index);
/* For a map that serves as a set: adds `key`, and says whether it is new. */
bool map_add(struct map *map, uint64_t key);

#endif
