/* SPDX-License-Identifier: MIT */
#include "escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The length of the UTF-8 character at `text`, or 0 if there is none.  The C library's decoders
   would follow the locale, which is the debugger's to set. */
static size_t decode(const unsigned char *text, size_t available, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (text[0] < 0x80)
        return 1;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || length > available)
        return 0;
    *code &= 0x7fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* Besides C0 and C1: line separators and the marks that reorder text, and what XML forbids. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e)
           || (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static void write_json(FILE *stream, uint32_t code)
{
    if (code > 0xffff) /* as a pair of UTF-16's surrogates */
        fprintf(stream, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10),
                0xdc00 + (code & 0x3ff));
    else if (code < ' ' || code > '~')
        fprintf(stream, "\\u%04x", code);
    else
        putc_unlocked((int)code, stream);
}

/* NULL for a character that XML takes as it is. */
static const char *xml_entity(uint32_t code)
{
    return code == '&'   ? "&amp;"
           : code == '<' ? "&lt;"
           : code == '>' ? "&gt;"
           : code == '"' ? "&quot;"
                         : NULL;
}

size_t escape_write(FILE *stream, enum escape_for use, const char *text, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t shown = 0;
    bool is_quoted = use == ESCAPE_DOT || use == ESCAPE_JSON;
    for (size_t at = 0; at < length;) {
        uint32_t code = 0;
        size_t size = decode(bytes + at, length - at, &code);
        if (size == 0 || (use != ESCAPE_JSON && is_control(code))
            || (use == ESCAPE_FOLDED && code == ';')) {
            fprintf(stream, is_quoted ? "\\\\x%02x" : "\\x%02x", bytes[at++]);
            shown += strlen("\\xNN");
            continue;
        }
        if (is_quoted && (code == '"' || code == '\\'))
            putc_unlocked('\\', stream);
        if (use == ESCAPE_JSON)
            write_json(stream, code);
        else if (use == ESCAPE_XML && xml_entity(code))
            fputs(xml_entity(code), stream);
        else
            for (size_t i = 0; i < size; i++)
                putc_unlocked(bytes[at + i], stream);
        at += size;
        if (use == ESCAPE_DOT && code == '&') /* Graphviz expands entities in plain labels too */
            fputs("amp;", stream);
        shown++;
    }
    return shown;
}
