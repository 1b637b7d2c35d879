/* SPDX-License-Identifier: MIT */
#include "complain.h"

#include <stdlib.h>
#include <string.h>

#include "util/escape.h"
#include "util/memory.h"
#include "util/text.h"

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);

    /* Written whole, so that the lines of several processes do not mix. */
    char *line;
    size_t length;
    FILE *stream = must_have(open_memstream(&line, &length));
    escape_write(stream, ESCAPE_TERMINAL, text, strlen(text));
    fclose(stream);
    fprintf(stderr, "ompstack: %s\n", (char *)must_have(line));
    free(line);
    free(text);
}
