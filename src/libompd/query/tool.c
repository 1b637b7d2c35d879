#include "tool.h"

#include <string.h>

enum { FIRST_CAPACITY = 8 };

struct gompd_tool gompd_tool;

ompd_rc_t gompd_alloc(size_t count, size_t size, void *out)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return ompd_rc_nomem;
    void *memory = NULL;
    if (gompd_tool.standard.alloc_memory(bytes ? bytes : 1, &memory) != ompd_rc_ok || !memory)
        return ompd_rc_nomem;
    memset(memory, 0, bytes);
    memcpy(out, &memory, sizeof memory);
    return ompd_rc_ok;
}

void gompd_free(const void *memory)
{
    if (memory)
        gompd_tool.standard.free_memory((void *)memory);
}

ompd_rc_t gompd_copy_string(const char *text, const char **copy)
{
    size_t size = strlen(text) + 1;
    char *memory;
    TRY(gompd_alloc(size, 1, &memory));
    memcpy(memory, text, size);
    *copy = memory;
    return ompd_rc_ok;
}

ompd_rc_t gompd_reserve(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return ompd_rc_ok;
    size_t grown = *capacity ? *capacity * 2 : FIRST_CAPACITY;
    if (grown < needed)
        grown = needed;
    void *old;
    void *memory;
    memcpy(&old, items, sizeof old);
    TRY(gompd_alloc(grown, size, &memory));
    if (old)
        memcpy(memory, old, *capacity * size);
    gompd_free(old);
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return ompd_rc_ok;
}
