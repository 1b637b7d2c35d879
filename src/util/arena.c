/* SPDX-License-Identifier: MIT */
#include "arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"
#include "numbers.h"
#include "text.h"

enum { BLOCK_SIZE = 64 * 1024 };

struct arena_block {
    struct arena_block *next;
    void *adopted;
    max_align_t bytes[];
};

static void *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = allocate(1, sizeof *block + size);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        return must_have(NULL);
    total = roundup(total, alignof(max_align_t));
    if (total > BLOCK_SIZE / 4)
        return add_block(arena, total);
    if (!arena->spare || total > arena->spare_size) {
        arena->spare = add_block(arena, BLOCK_SIZE);
        arena->spare_size = BLOCK_SIZE;
    }
    void *result = arena->spare;
    arena->spare += total;
    arena->spare_size -= total;
    return result;
}

void *arena_duplicate(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_allocate(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

/* A list's capacity is its count rounded up to a power of two. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (!powerof2(count))
        return items;
    void *larger = arena_allocate(arena, MAX(2 * count, 1), size);
    return count ? memcpy(larger, items, count * size) : larger;
}

const char *arena_copy(struct arena *arena, const char *text)
{
    return text ? arena_duplicate(arena, text, strlen(text) + 1, 1) : NULL;
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    const char *copy = arena_duplicate(arena, text, strlen(text) + 1, 1);
    free(text);
    return copy;
}

void arena_adopt(struct arena *arena, void *memory)
{
    add_block(arena, 0);
    arena->blocks->adopted = memory;
}

void arena_release(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block->adopted);
        free(block);
    }
    *arena = (struct arena){0};
}
