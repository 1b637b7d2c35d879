/* SPDX-License-Identifier: MIT */
#include "stream.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Only what is passed over is ever held whole. */
#define MAX_PIECE_BYTES ((size_t)1 << 30)
#define FIRST_CAPACITY 4096

void stream_release(struct stream *stream)
{
    free(stream->piece);
}

void stream_fail(struct stream *stream, const char *format, ...)
{
    if (stream_failed(stream))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stream->error, sizeof stream->error, format, arguments);
    va_end(arguments);
}

void stream_reject(struct stream *stream, const char *format, ...)
{
    char fault[STREAM_ERROR_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    stream_fail(stream,
                "is not a valid report (line %zu: %s); write it with `ompstack --json -o FILE`, "
                "which keeps other output out of it",
                stream->newlines + 1, fault);
}

void stream_fail_for_memory(struct stream *stream)
{
    stream_fail(stream, "does not fit in memory; merge on a machine with more");
}

static void fail_at_end(struct stream *stream)
{
    stream_fail(stream,
                "is cut off at line %zu; check that ompstack had finished and that the disk was "
                "not full, and copy or write the report again",
                stream->newlines + 1);
}

static inline int take(struct stream *stream)
{
    int c = getc_unlocked(stream->file);
    if (c == EOF && ferror(stream->file))
        stream_fail(stream, "cannot be read (%s); give the report files themselves",
                    strerror(errno));
    return c;
}

static bool is_space(int c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

int stream_peek(struct stream *stream)
{
    if (stream_failed(stream))
        return EOF;
    int c = 0;
    while (is_space(c = take(stream)))
        stream->newlines += c == '\n';
    return ungetc(c, stream->file);
}

void stream_skip_mark(struct stream *stream)
{
    static const unsigned char mark[] = {0xef, 0xbb, 0xbf};
    if (stream_peek(stream) != mark[0])
        return;
    for (size_t i = 0; i < sizeof mark; i++)
        if (take(stream) != mark[i])
            stream_reject(stream, "'{' expected");
}

static void expect(struct stream *stream, char wanted)
{
    int c = stream_peek(stream);
    if (c == wanted)
        take(stream);
    else if (c == EOF)
        fail_at_end(stream);
    else
        stream_reject(stream, "'%c' expected", wanted);
}

struct stream_level stream_enter(struct stream *stream, char opener)
{
    expect(stream, opener);
    return (struct stream_level){.closer = opener == '{' ? '}' : ']'};
}

bool stream_next(struct stream *stream, struct stream_level *level)
{
    if (stream_peek(stream) == level->closer) {
        take(stream);
        return false;
    }
    if (level->started)
        expect(stream, ',');
    level->started = true;
    if (level->closer == '}') {
        struct scalar key = stream_scalar(stream);
        if (key.type == SCALAR_STRING)
            *(char *)mempcpy(level->key, key.text, strnlen(key.text, sizeof level->key - 1)) = '\0';
        else
            stream_reject(stream, "a key expected");
        expect(stream, ':');
    }
    return !stream_failed(stream);
}

static bool grow(struct stream *stream)
{
    if (stream->capacity >= MAX_PIECE_BYTES) {
        stream_reject(stream, "a value of more than %zu bytes", MAX_PIECE_BYTES);
        return false;
    }
    size_t capacity = stream->capacity ? 2 * stream->capacity : FIRST_CAPACITY;
    char *piece = realloc(stream->piece, capacity);
    if (!piece) {
        stream_fail_for_memory(stream);
        return false;
    }
    stream->piece = piece;
    stream->capacity = capacity;
    return true;
}

/* Copies the text of one value, and counts its lines.  This only finds where the value ends:
   whether it is well formed is for Jansson to say. */
static size_t copy_piece(struct stream *stream, size_t *newlines)
{
    size_t length = 0;
    size_t depth = 0;
    bool quoted = false;
    bool escaped = false;
    for (int c = 0; (c = take(stream)) != EOF;) {
        bool closes = c == '}' || c == ']';
        if (!quoted && depth == 0 && (closes || c == ',' || c == ':')) {
            ungetc(c, stream->file);
            return length;
        }
        if (length + 1 >= stream->capacity && !grow(stream))
            return 0;
        stream->piece[length++] = (char)c;
        *newlines += c == '\n';
        if (quoted) {
            if (c == '\n') /* the closing quote is missing: do not take the file for cut off */
                return length;
            quoted = escaped || c != '"';
            escaped = !escaped && c == '\\';
        } else if (c == '"') {
            quoted = true;
        } else if (c == '{' || c == '[') {
            depth++;
        } else if (closes && --depth == 0) {
            return length;
        }
    }
    stream->newlines += *newlines;
    fail_at_end(stream);
    return 0;
}

/* Leaves the value's text in the piece, without the space round it, and gives its length. */
static size_t read_piece(struct stream *stream, size_t *newlines)
{
    size_t length = stream_failed(stream) ? 0 : copy_piece(stream, newlines);
    while (length > 0 && is_space(stream->piece[length - 1]))
        length--;
    if (length > 0)
        stream->piece[length] = '\0';
    else
        stream_reject(stream, "a value expected");
    return length;
}

static json_t *parse_piece(struct stream *stream, size_t length, size_t flags)
{
    json_error_t error;
    json_t *value = json_loadb(stream->piece, length, JSON_DECODE_ANY | flags, &error);
    if (!value) {
        stream->newlines += error.line > 0 ? (size_t)error.line - 1 : 0;
        stream_reject(stream, "%s", error.text);
    }
    return value;
}

static struct scalar plain_scalar(char *text, size_t length)
{
    if (text[0] == '"') {
        size_t end = 1;
        while (text[end] >= ' ' && text[end] <= '~' && text[end] != '"' && text[end] != '\\')
            end++;
        if (text[end] != '"' || end + 1 != length)
            return (struct scalar){0};
        text[end] = '\0';
        return (struct scalar){.type = SCALAR_STRING, .text = text + 1};
    }
    if (isdigit((unsigned char)text[0]) && (text[0] != '0' || length == 1)) {
        char *end = NULL;
        errno = 0;
        uint64_t bits = strtoull(text, &end, 10);
        if (errno || end != text + length)
            return (struct scalar){0};
        return (struct scalar){.type = SCALAR_INTEGER, .bits = bits, .real = (double)bits};
    }
    if (strlen(text) != length)
        return (struct scalar){0};
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return (struct scalar){.type = SCALAR_BOOL, .bits = text[0] == 't'};
    return (struct scalar){.type = strcmp(text, "null") == 0 ? SCALAR_NULL : SCALAR_NONE};
}

static struct scalar parsed_scalar(struct stream *stream, size_t length)
{
    json_t *value = parse_piece(stream, length, 0);
    struct scalar scalar = {.negative = json_number_value(value) < 0,
                            .bits = (uint64_t)json_integer_value(value),
                            .real = json_number_value(value)};
    if (json_is_number(value))
        scalar.type = json_is_integer(value) ? SCALAR_INTEGER : SCALAR_REAL;
    if (json_is_string(value)) {
        /* No string is longer than its spelling. */
        scalar.text =
            memcpy(stream->piece, json_string_value(value), json_string_length(value) + 1);
        scalar.type = SCALAR_STRING;
    }
    json_decref(value);
    return scalar;
}

struct scalar stream_scalar(struct stream *stream)
{
    int first = stream_peek(stream);
    size_t newlines = 0;
    size_t length = first == '{' || first == '[' ? 0 : read_piece(stream, &newlines);
    if (length == 0)
        return (struct scalar){0};
    struct scalar scalar = plain_scalar(stream->piece, length);
    if (scalar.type == SCALAR_NONE)
        scalar = parsed_scalar(stream, length);
    stream->newlines += newlines;
    return scalar;
}

const char *stream_skip(struct stream *stream)
{
    stream_peek(stream);
    size_t newlines = 0;
    size_t length = read_piece(stream, &newlines);
    if (length > 0)
        json_decref(parse_piece(stream, length, JSON_DECODE_INT_AS_REAL));
    stream->newlines += newlines;
    return stream_failed(stream) ? NULL : stream->piece;
}
