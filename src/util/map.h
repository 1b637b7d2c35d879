/* A hash table from 64-bit keys to pointers.  All zeroes is an empty one.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_MAP_H
#define UTIL_MAP_H

#include <stddef.h>
#include <stdint.h>

struct dict {
    struct dict_slot *slots;
    size_t capacity;
    size_t count;
};

void *dict_get(const struct dict *dict, uint64_t key);
/* `value` is not NULL. */
void dict_put(struct dict *dict, uint64_t key, void *value);
void dict_reserve(struct dict *dict, size_t count);
/* Empties it.  `release`, if any, is given each value. */
void dict_clear(struct dict *dict, void (*release)(void *value));

/* A key for a name.  Two names may share one, so compare what is found. */
uint64_t dict_hash(const char *name, size_t length);

#endif
