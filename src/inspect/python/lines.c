/* SPDX-License-Identifier: MIT */
#include "lines.h"

#include <stdbool.h>

/* 3.9: pairs of how far to advance, and the step in lines that applies from there. */
static int64_t find_in_steps(const struct line_table *table, int64_t offset)
{
    int64_t line = table->first_line;
    for (size_t i = 0; i + 1 < table->size && (offset -= table->bytes[i]) >= 0; i += 2)
        line += (int8_t)table->bytes[i + 1];
    return line;
}

/* 3.10: pairs of a range's length, and the step in lines that leads to it. */
static int64_t find_in_ranges(const struct line_table *table, int64_t offset)
{
    int64_t line = table->first_line;
    for (size_t i = 0; i + 1 < table->size; i += 2) {
        bool has_line = (int8_t)table->bytes[i + 1] != INT8_MIN;
        line += has_line ? (int8_t)table->bytes[i + 1] : 0;
        if ((offset -= table->bytes[i]) < 0)
            return has_line ? line : 0;
    }
    return 0;
}

/* Six bits a byte, the lowest first, and the sign in the lowest of all. */
static int64_t signed_varint(const struct line_table *table, size_t at)
{
    enum { BITS = 6, MORE = 1 << BITS, MAX_SHIFT = 30 };
    int64_t value = 0;
    for (int shift = 0; at < table->size && shift <= MAX_SHIFT; shift += BITS) {
        value |= (int64_t)(table->bytes[at] & (MORE - 1)) << shift;
        if (!(table->bytes[at++] & MORE))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: only an entry's first byte has the top bit.  It holds the entry's form, and how many
   two-byte units it covers. */
static int64_t find_in_locations(const struct line_table *table, int64_t offset)
{
    enum { STARTS_ENTRY = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };
    int64_t line = table->first_line;
    for (size_t i = 0; i < table->size; i++) {
        uint8_t first = table->bytes[i];
        if (!(first & STARTS_ENTRY))
            continue;
        int form = first >> 3 & 0xf;
        if (form == NO_COLUMNS || form == LONG)
            line += signed_varint(table, i + 1);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        if ((offset -= (int64_t)((first & 7) + 1) * 2) < 0)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t line_table_find(const struct line_table *table, int minor, int64_t offset)
{
    int64_t line = offset < 0    ? table->first_line
                   : minor == 9  ? find_in_steps(table, offset)
                   : minor == 10 ? find_in_ranges(table, offset)
                                 : find_in_locations(table, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
