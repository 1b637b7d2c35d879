/* The tables that lead from a code object's instructions to its lines.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_LINES_H
#define INSPECT_PYTHON_LINES_H

#include <stddef.h>
#include <stdint.h>

struct line_table {
    uint8_t *bytes;
    size_t size;
    int32_t first_line;
};

/* The line of the instruction `offset` bytes into code of Python 3.`minor`; 0 if it has none. */
uint32_t line_table_find(const struct line_table *table, int minor, int64_t offset);

#endif
