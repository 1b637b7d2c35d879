/* SPDX-License-Identifier: MIT */
#include "memory.h"

#include <stdlib.h>

static void (*on_exhaustion)(void) = abort;

void memory_on_exhaustion(void (*handler)(void))
{
    on_exhaustion = handler;
}

void *must_have(void *allocation)
{
    if (!allocation) {
        on_exhaustion();
        abort();
    }
    return allocation;
}

void *allocate(size_t count, size_t size)
{
    return must_have(calloc(count ? count : 1, size));
}
