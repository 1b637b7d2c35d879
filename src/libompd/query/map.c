#include "map.h"

enum { FIRST_CAPACITY = 16 };

struct gompd_map_entry {
    uint64_t key;
    uint64_t value;
};

/* The entry that holds `key`, or the free one where it belongs. */
static struct gompd_map_entry *probe(const struct gompd_map *map, uint64_t key)
{
    /* Keys are aligned addresses, so the low bits need the high ones mixed in. */
    uint64_t hash = key * UINT64_C(0x9e3779b97f4a7c15);
    size_t index = (size_t)(hash ^ hash >> 32);
    for (;; index++) {
        struct gompd_map_entry *entry = &map->entries[index & (map->capacity - 1)];
        if (entry->key == key || entry->key == 0)
            return entry;
    }
}

static ompd_rc_t grow(struct gompd_map *map)
{
    struct gompd_map grown = {.capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY,
                              .count = map->count};
    TRY(gompd_alloc(grown.capacity, sizeof *grown.entries, &grown.entries));
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *probe(&grown, map->entries[i].key) = map->entries[i];
    gompd_free(map->entries);
    *map = grown;
    return ompd_rc_ok;
}

bool gompd_map_get(const struct gompd_map *map, uint64_t key, uint64_t *value)
{
    if (!map->count || !key)
        return false;
    const struct gompd_map_entry *entry = probe(map, key);
    if (entry->key && value)
        *value = entry->value;
    return entry->key != 0;
}

ompd_rc_t gompd_map_put(struct gompd_map *map, uint64_t key, uint64_t value)
{
    if (!key)
        return ompd_rc_error;
    if (map->count >= map->capacity - map->capacity / 4)
        TRY(grow(map));
    struct gompd_map_entry *entry = probe(map, key);
    map->count += entry->key == 0;
    *entry = (struct gompd_map_entry){key, value};
    return ompd_rc_ok;
}

void gompd_map_clear(struct gompd_map *map)
{
    gompd_free(map->entries);
    *map = (struct gompd_map){0};
}
