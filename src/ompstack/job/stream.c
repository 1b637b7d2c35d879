/* SPDX-License-Identifier: MIT */
#include "stream.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* The largest real piece is one thread with all its frames. */
#define MAX_PIECE_BYTES ((size_t)64 << 20)
#define FIRST_CAPACITY 4096
/* In one piece: the bounds of a thread's loop. */
#define MAX_HUGE_INTEGERS 3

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

static int take(struct stream *stream)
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
        json_t *key = stream_value(stream);
        if (json_is_string(key))
            snprintf(level->key, sizeof level->key, "%s", json_string_value(key));
        else
            stream_reject(stream, "a key expected");
        json_decref(key);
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
        if (length == stream->capacity && !grow(stream))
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

/* Puts quotes round the number that ends at `end`, which Jansson found too great. */
static bool quote_integer(struct stream *stream, size_t end, size_t *length)
{
    size_t start = end;
    while (start > 0 && isdigit((unsigned char)stream->piece[start - 1]))
        start--;
    if (start == end || (*length + 2 > stream->capacity && !grow(stream)))
        return false;
    char *piece = stream->piece;
    memmove(piece + end + 2, piece + end, *length - end);
    memmove(piece + start + 1, piece + start, end - start);
    piece[start] = piece[end + 1] = '"';
    *length += 2;
    return true;
}

static json_t *parse_piece(struct stream *stream, size_t length, json_error_t *error)
{
    for (int quoted = 0;; quoted++) {
        json_t *value = json_loadb(length ? stream->piece : "", length, JSON_DECODE_ANY, error);
        if (value || json_error_code(error) != json_error_numeric_overflow
            || quoted == MAX_HUGE_INTEGERS
            || !quote_integer(stream, (size_t)error->position, &length))
            return value;
    }
}

json_t *stream_value(struct stream *stream)
{
    size_t newlines = 0;
    size_t length = stream_failed(stream) ? 0 : copy_piece(stream, &newlines);
    if (stream_failed(stream))
        return NULL;
    json_error_t error;
    json_t *value = parse_piece(stream, length, &error);
    if (value) {
        stream->newlines += newlines;
    } else {
        stream->newlines += error.line > 0 ? (size_t)error.line - 1 : 0;
        stream_reject(stream, "%s", error.text);
    }
    return value;
}
