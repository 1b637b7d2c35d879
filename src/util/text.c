/* SPDX-License-Identifier: MIT */
#include "text.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "memory.h"

char *text_copy(const char *text)
{
    return must_have(strdup(text));
}

char *text_vformat(const char *format, va_list arguments)
{
    char *text;
    return must_have(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

char *text_hex(const void *bytes, size_t size)
{
    char *text = allocate(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, sizeof "00", "%02x", ((const unsigned char *)bytes)[i]);
    return text;
}

bool same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

bool text_is_among(const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (same_text(text, names[i]))
            return true;
    return false;
}

bool starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_matches(const char *text, const char *pattern)
{
    return text && strlen(text) <= NAME_MAX && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? text_format("%.*s", (int)(slash - path), path) : text_copy(".");
}
