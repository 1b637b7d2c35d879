/* SPDX-License-Identifier: MIT */
#include "map.h"

#include <stdlib.h>

#include "memory.h"

enum { FIRST_CAPACITY = 8 };

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct map_slot {
    uint64_t key;
    void *value;
};

static struct map_slot *find_slot(const struct map *map, uint64_t key)
{
    size_t index = (key * GOLDEN_RATIO) >> (64 - __builtin_ctzll(map->capacity));
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find_slot(map, key)->value : NULL;
}

void map_reserve(struct map *map, size_t count)
{
    if (map->capacity > 2 * count)
        return;
    struct map grown = {.capacity = FIRST_CAPACITY, .count = map->count};
    while (grown.capacity <= 2 * count)
        grown.capacity *= 2;
    grown.slots = allocate(grown.capacity, sizeof *grown.slots);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *find_slot(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
}

void map_put(struct map *map, uint64_t key, void *value)
{
    map_reserve(map, map->count + 1);
    struct map_slot *slot = find_slot(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_clear(struct map *map, void (*release)(void *value))
{
    for (size_t i = 0; release && i < map->capacity; i++)
        if (map->slots[i].value)
            release(map->slots[i].value);
    free(map->slots);
    *map = (struct map){0};
}

/* An index is stored plus one, since NULL marks a free slot. */
int32_t map_get_index(const struct map *map, uint64_t key)
{
    return (int32_t)(uintptr_t)map_get(map, key) - 1;
}

void map_put_index(struct map *map, uint64_t key, size_t index)
{
    map_put(map, key, (void *)(uintptr_t)(index + 1));
}

bool map_add(struct map *map, uint64_t key)
{
    size_t before = map->count;
    map_put_index(map, key, 0);
    return map->count > before;
}
