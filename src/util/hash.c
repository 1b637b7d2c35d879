/* SPDX-License-Identifier: MIT */
#include "hash.h"

#include <string.h>

#include "numbers.h"

uint64_t hash_bytes(uint64_t so_far, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(size - at, sizeof word));
        so_far = hash_number(so_far, word);
    }
    return hash_number(so_far, size);
}

uint64_t hash_text(uint64_t so_far, const char *text)
{
    return hash_bytes(so_far, text, text ? strlen(text) : 0);
}
