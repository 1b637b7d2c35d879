/* A hash map from a non-zero 64-bit key to a 64-bit value.  All zero is an empty map. */
#ifndef GOMPD_QUERY_MAP_H
#define GOMPD_QUERY_MAP_H

#include "tool.h"

struct gompd_map {
    struct gompd_map_entry *entries;
    size_t capacity;
    size_t count;
};

/* `value` may be NULL. */
bool gompd_map_get(const struct gompd_map *map, uint64_t key, uint64_t *value);
ompd_rc_t gompd_map_put(struct gompd_map *map, uint64_t key, uint64_t value);
/* Frees its memory and leaves it empty. */
void gompd_map_clear(struct gompd_map *map);

#endif
