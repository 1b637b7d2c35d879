/* SPDX-License-Identifier: MIT */
#include "names.h"

#include <inttypes.h>
#include <string.h>

#include "util/text.h"

bool name_elide(char *name, char open, char close)
{
    static const char keyword[] = "operator";
    char *out = name;
    size_t depth = 0;
    for (const char *in = name; *in;) {
        if (strncmp(in, keyword, strlen(keyword)) == 0) {
            size_t length = strlen(keyword) + strspn(in + strlen(keyword), "<>-=");
            if (depth == 0)
                out = (char *)memmove(out, in, length) + length;
            in += length;
            continue;
        }
        depth -= *in == close && depth > 0;
        if (depth == 0)
            *out++ = *in;
        depth += *in++ == open;
    }
    *out = '\0';
    return depth == 0;
}

void name_drop(char *name, const char *part)
{
    char *out = name;
    for (const char *in = name; *in;) {
        if (starts_with(in, part))
            in += strlen(part);
        else
            *out++ = *in++;
    }
    *out = '\0';
}

char *name_shorten(const char *name)
{
    char *copy = text_copy(name);
    if (strlen(copy) > LONG_NAME)
        name_drop(copy, "(anonymous namespace)::");
    if (strlen(copy) > LONG_NAME)
        name_elide(copy, '<', '>');
    if (strlen(copy) > LONG_NAME)
        name_elide(copy, '(', ')');
    return copy;
}

char *name_by_address(const struct report_frame *frame)
{
    if (frame->module && frame->offset)
        return text_format("%s+%#" PRIx64, path_base(frame->module), frame->offset);
    return text_format("0x%" PRIx64, frame->pc);
}
