/* SPDX-License-Identifier: MIT */
#include "files.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "report/report.h"
#include "util/file.h"
#include "util/text.h"

enum { READ_SIZE = 4096, MAX_FILE_SIZE = 16 << 20 };

/* cgroup v1 spells "no limit" as the highest multiple of a page. */
#define NO_LIMIT (UINT64_C(1) << 62)

char *kernel_file(struct arena *arena, const char *directory, const char *name)
{
    VECTOR(char) text = {0};
    int file = open_regular(arena_format(arena, "%s/%s", directory, name));
    for (size_t count = READ_SIZE; file >= 0 && count == READ_SIZE && text.count < MAX_FILE_SIZE;) {
        VECTOR_RESERVE(text, READ_SIZE);
        count = read_at(file, text.count, READ_SIZE, text.items + text.count);
        text.count += count;
    }
    if (file >= 0)
        close(file);
    VECTOR_ADD(text, '\0');
    arena_adopt(arena, text.items);
    return text.items;
}

int64_t kernel_number(const char *text, const char *key)
{
    while (!starts_with(text, key)) {
        text = strchr(text, '\n');
        if (!text++)
            return REPORT_NONE;
    }
    text += strlen(key);
    text += strspn(text, " \t");
    uint64_t number = isdigit((unsigned char)*text) ? strtoull(text, NULL, 10) : NO_LIMIT;
    return number < NO_LIMIT ? (int64_t)number : REPORT_NONE;
}
