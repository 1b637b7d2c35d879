/* SPDX-License-Identifier: MIT */
#include "table.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16 };

void *vector_add(void *items_pointer, size_t *count, size_t *capacity, size_t size)
{
    char *items;
    memcpy(&items, items_pointer, sizeof items);
    if (*count == *capacity) {
        size_t larger = *capacity ? 2 * *capacity : FIRST_CAPACITY;
        items = reallocarray(items, larger, size);
        if (!items)
            return NULL;
        memcpy(items_pointer, &items, sizeof items);
        *capacity = larger;
    }
    return memset(items + (*count)++ * size, 0, size);
}

uint64_t hash_add(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static size_t find_slot(const table_t *table, uint64_t key)
{
    size_t slot = hash_add(0, key) & (table->capacity - 1);
    while (table->keys[slot] && table->keys[slot] != key)
        slot = (slot + 1) & (table->capacity - 1);
    return slot;
}

int32_t table_get(const table_t *table, uint64_t key)
{
    if (!table->count)
        return -1;
    size_t slot = find_slot(table, key);
    return table->keys[slot] ? table->values[slot] : -1;
}

static void store(table_t *table, uint64_t key, int32_t value)
{
    size_t slot = find_slot(table, key);
    table->count += !table->keys[slot];
    table->keys[slot] = key;
    table->values[slot] = value;
}

static bool grow(table_t *table)
{
    table_t larger = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY};
    larger.keys = calloc(larger.capacity, sizeof *larger.keys);
    larger.values = calloc(larger.capacity, sizeof *larger.values);
    if (!larger.keys || !larger.values) {
        table_free(&larger);
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++)
        if (table->keys[i])
            store(&larger, table->keys[i], table->values[i]);
    free(table->keys);
    free(table->values);
    table->keys = larger.keys;
    table->values = larger.values;
    table->capacity = larger.capacity;
    return true;
}

bool table_put(table_t *table, uint64_t key, int32_t value)
{
    if (!key)
        return true;
    if (2 * table->count >= table->capacity && !grow(table))
        return false;
    store(table, key, value);
    return true;
}

void table_free(table_t *table)
{
    free(table->keys);
    free(table->values);
    *table = (table_t){0};
}
