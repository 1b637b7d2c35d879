/* SPDX-License-Identifier: MIT */
#include "objects.h"

#include <string.h>

#include "inspect/snapshot/memory.h"

enum {
    MAX_CHARACTERS = 4096,
    MAX_BYTES = 1 << 24,
    MAX_ENTRIES = 1 << 16,
    MAX_LOG2_INDICES = 24,
    MAX_COMPARED = 32
};
enum { WORD = sizeof(uint64_t), FLAG_BYTES = 1 << 27, FLAG_STRING = 1 << 28, KEYS_GENERAL = 0 };

ompd_addr_t object_type(const struct cpython *python, ompd_addr_t object)
{
    return object % WORD ? 0 : cpython_word(python, object, python->at.object_type);
}

ompd_addr_t object_referred_to(const struct cpython *python, ompd_addr_t frame, int64_t member)
{
    enum { TAGS = 3 }; /* from 3.14 a reference has flags in its lowest bits */
    ompd_addr_t reference = cpython_word(python, frame, member);
    return python->minor >= 14 ? reference & ~(ompd_addr_t)TAGS : reference;
}

static uint64_t flags_of(const struct cpython *python, ompd_addr_t object)
{
    return cpython_word(python, object_type(python, object), python->at.type_flags);
}

/* Compares the terminating zero too. */
static bool text_is_at(const struct cpython *python, ompd_addr_t address, const char *text)
{
    char found[MAX_COMPARED];
    size_t size = strlen(text) + 1;
    return address && size <= sizeof found && session_read(python->session, address, 1, size, found)
           && memcmp(found, text, size) == 0;
}

bool object_is_a(const struct cpython *python, ompd_addr_t object, const char *type_name)
{
    return text_is_at(
        python, cpython_word(python, object_type(python, object), python->at.type_name), type_name);
}

static char *encode_utf8(char *out, uint32_t character)
{
    /* A byte of a file's name that is not UTF-8 is kept as one of these. */
    enum { FIRST_ESCAPED = 0xdc80, LAST_ESCAPED = 0xdcff };
    if (character < 0x80 || (character >= FIRST_ESCAPED && character <= LAST_ESCAPED)) {
        *out++ = (char)character;
        return out;
    }
    static const uint8_t leading[] = {0, 0xc0, 0xe0, 0xf0};
    int following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *out++ = (char)(leading[following] | character >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return out;
}

const char *object_text(const struct cpython *python, struct arena *arena, ompd_addr_t string)
{
    const struct python_fields *at = &python->at;
    uint32_t state = (uint32_t)cpython_int(python, string, at->string_state);
    uint64_t length = cpython_word(python, string, at->string_length);
    size_t width = state >> at->string_width_bit & 7;
    if (!(flags_of(python, string) & FLAG_STRING) || !(state & BIT(at->string_compact_bit))
        || (width != 1 && width != 2 && width != 4))
        return NULL;
    length = MIN(length, MAX_CHARACTERS);
    int64_t data = state & BIT(at->string_ascii_bit) ? at->string_ascii_data : at->string_wide_data;
    uint8_t characters[MAX_CHARACTERS * sizeof(uint32_t)];
    if (length
        && !session_read(python->session, string + (uint64_t)data, 1, length * width, characters))
        return NULL;
    char text[sizeof characters + 1];
    char *end = text;
    for (size_t i = 0; i < length; i++)
        end = encode_utf8(end, (uint32_t)decode_unsigned(characters + i * width, width, false));
    *end = '\0';
    return arena_copy(arena, text);
}

uint8_t *object_bytes(const struct cpython *python, ompd_addr_t bytes, size_t *size)
{
    uint64_t length = cpython_word(python, bytes, python->at.object_length);
    if (!(flags_of(python, bytes) & FLAG_BYTES) || length > MAX_BYTES)
        return NULL;
    *size = length;
    uint8_t *contents = allocate(length + 1, 1);
    if (session_read(python->session, bytes + (uint64_t)python->at.bytes_data, 1, length + 1,
                     contents))
        return contents;
    free(contents);
    return NULL;
}

/* The entries follow a hash table of indices, whose width grows with their number. */
static struct dict open_keys(const struct cpython *python, ompd_addr_t keys, ompd_addr_t values)
{
    const struct python_fields *at = &python->at;
    struct dict dict = {.values = values ? values + (uint64_t)at->values_items : 0,
                        .count = cpython_word(python, keys, at->keys_count),
                        .has_hashes = true};
    uint64_t indices;
    if (at->keys_kind) {
        uint64_t logarithm = cpython_number(python, keys, at->keys_size, 1);
        indices = logarithm <= MAX_LOG2_INDICES ? BIT(logarithm) : 0;
        dict.has_hashes = cpython_number(python, keys, at->keys_kind, 1) == KEYS_GENERAL;
    } else {
        uint64_t slots = cpython_word(python, keys, at->keys_size);
        indices = slots * (slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4);
    }
    dict.entries = keys + (uint64_t)at->keys_indices + indices;
    dict.count = dict.count <= indices ? MIN(dict.count, MAX_ENTRIES) : 0;
    return dict;
}

struct dict dict_open(const struct cpython *python, ompd_addr_t object)
{
    if (object_type(python, object) != python->dict_type)
        return (struct dict){0};
    return open_keys(python, cpython_word(python, object, python->at.dict_keys),
                     cpython_word(python, object, python->at.dict_values));
}

struct dict_entry dict_entry(const struct cpython *python, const struct dict *dict, uint64_t index)
{
    uint64_t words[3] = {0};
    size_t count = dict->has_hashes ? 3 : 2;
    if (!session_read(python->session, dict->entries + index * count * WORD, WORD, count,
                      dict->has_hashes ? words : words + 1))
        return (struct dict_entry){0};
    return (struct dict_entry){
        .hash = words[0],
        .key = words[1],
        .value =
            dict->values ? cpython_word(python, dict->values, (int64_t)index * WORD) : words[2]};
}

static ompd_addr_t find_in(const struct cpython *python, struct dict dict, const char *key)
{
    for (uint64_t i = 0; i < dict.count; i++) {
        struct dict_entry entry = dict_entry(python, &dict, i);
        if (entry.value && cpython_word(python, entry.key, python->at.string_length) == strlen(key)
            && text_is_at(python, entry.key + (uint64_t)python->at.string_ascii_data, key))
            return entry.value;
    }
    return 0;
}

ompd_addr_t dict_find(const struct cpython *python, ompd_addr_t object, const char *key)
{
    return find_in(python, dict_open(python, object), key);
}

/* From 3.11 an instance has no dictionary until one is asked for, but only values for the keys that
   its class keeps.  Each release puts them elsewhere. */
static struct dict open_managed(const struct cpython *python, ompd_addr_t object, ompd_addr_t type)
{
    const struct python_fields *at = &python->at;
    ompd_addr_t dict = cpython_word(python, object, at->object_dict);
    ompd_addr_t values = 0;
    if (python->minor == 11)
        values = cpython_word(python, object, at->object_dict - WORD);
    else if (python->minor == 12 && dict & 1)
        values = dict + 1;
    else if (!dict && flags_of(python, object) & (uint64_t)at->flag_inline_values)
        values = object + cpython_word(python, type, at->type_size);
    return values ? open_keys(python, cpython_word(python, type, at->type_keys), values)
                  : dict_open(python, dict);
}

ompd_addr_t object_attribute(const struct cpython *python, ompd_addr_t object, const char *name)
{
    ompd_addr_t type = object_type(python, object);
    if (flags_of(python, object) & (uint64_t)python->at.flag_managed_dict)
        return find_in(python, open_managed(python, object, type), name);
    int64_t offset = (int64_t)cpython_word(python, type, python->at.type_dict_offset);
    return offset > 0 ? dict_find(python, cpython_word(python, object, offset), name) : 0;
}
