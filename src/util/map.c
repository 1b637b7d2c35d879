#include "map.h"

#include <stdlib.h>

#include "base.h"

enum { FIRST_CAPACITY = 64 };

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

struct dict_slot {
    uint64_t key;
    void *value;
};

static struct dict_slot *find_slot(const struct dict *dict, uint64_t key)
{
    size_t index = (key * GOLDEN_RATIO) >> (64 - __builtin_ctzll(dict->capacity));
    while (dict->slots[index].value && dict->slots[index].key != key)
        index = (index + 1) & (dict->capacity - 1);
    return &dict->slots[index];
}

void *dict_get(const struct dict *dict, uint64_t key)
{
    return dict->count ? find_slot(dict, key)->value : NULL;
}

void dict_reserve(struct dict *dict, size_t count)
{
    if (dict->capacity > 2 * count)
        return;
    struct dict grown = {.capacity = FIRST_CAPACITY, .count = dict->count};
    while (grown.capacity <= 2 * count)
        grown.capacity *= 2;
    grown.slots = allocate(grown.capacity, sizeof *grown.slots);
    for (size_t i = 0; i < dict->capacity; i++)
        if (dict->slots[i].value)
            *find_slot(&grown, dict->slots[i].key) = dict->slots[i];
    free(dict->slots);
    *dict = grown;
}

void dict_put(struct dict *dict, uint64_t key, void *value)
{
    dict_reserve(dict, dict->count + 1);
    struct dict_slot *slot = find_slot(dict, key);
    dict->count += !slot->value;
    *slot = (struct dict_slot){key, value};
}

void dict_clear(struct dict *dict, void (*release)(void *value))
{
    for (size_t i = 0; release && i < dict->capacity; i++)
        if (dict->slots[i].value)
            release(dict->slots[i].value);
    free(dict->slots);
    *dict = (struct dict){0};
}

uint64_t dict_hash(const char *name, size_t length)
{
    uint64_t hash = FNV_OFFSET;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)name[i]) * FNV_PRIME;
    return hash;
}
