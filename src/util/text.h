/* Strings and paths.  The caller frees each `char *`.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));
/* Two lower-case digits for each byte. */
char *text_hex(const void *bytes, size_t size) __attribute__((returns_nonnull));

/* All three are false if a text is NULL. */
bool same_text(const char *a, const char *b);
bool text_is_among(const char *text, const char *const *names, size_t count);
bool starts_with(const char *text, const char *prefix);
/* `pattern` is a shell's, with ?(a|b) and the like.  False for NULL, and for a text of more than
   NAME_MAX bytes: fnmatch recurses for each, and a damaged core may give a name of any size. */
bool text_matches(const char *text, const char *pattern);

const char *path_base(const char *path);
char *path_directory(const char *path);

#endif
