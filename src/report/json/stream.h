/* JSON read a piece at a time, so that memory does not follow the size of the file.  The caller
   steps through objects and arrays.  Plain words, digits and ASCII, which is nearly all of a
   report, are taken as they stand, since building trees is several times slower; Jansson parses the
   rest. SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_STREAM_H
#define REPORT_JSON_STREAM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define STREAM_KEY_SIZE 64
#define STREAM_ERROR_SIZE 512

/* Zero it and set `file`.  The first failure is kept, and every later call fails. */
struct stream {
    FILE *file;
    size_t newlines;
    char *piece;
    size_t capacity;
    char error[STREAM_ERROR_SIZE]; /* what follows the file's name in a sentence, or empty */
};

/* An object or array that is being stepped through. */
struct stream_level {
    char closer;
    bool started;
    char key[STREAM_KEY_SIZE]; /* of the current member; a longer one is cut */
};

struct scalar {
    enum { SCALAR_NONE, SCALAR_NULL, SCALAR_BOOL, SCALAR_INTEGER, SCALAR_REAL, SCALAR_STRING } type;
    bool negative;
    uint64_t bits;    /* of a bool, or of an integer, whether that is an int64_t or a uint64_t */
    double real;      /* an integer's value too */
    const char *text; /* lasts until the stream is next read */
};

void stream_release(struct stream *stream);

/* The next character that is not white space, left unread; EOF at the end or after a failure. */
int stream_peek(struct stream *stream);

/* Passes over a UTF-8 byte-order mark, if one comes next. */
void stream_skip_mark(struct stream *stream);

/* `opener` is '{' or '['. */
struct stream_level stream_enter(struct stream *stream, char opener);

/* Moves to the level's next value, which the caller must then read.  False after the last. */
bool stream_next(struct stream *stream, struct stream_level *level);

/* SCALAR_NONE on failure, and for an object or array, which is left unread. */
struct scalar stream_scalar(struct stream *stream);

/* Passes over a value of any kind, and gives its text as stream_scalar would; NULL on failure. */
const char *stream_skip(struct stream *stream);

void stream_fail(struct stream *stream, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void stream_fail_for_memory(struct stream *stream);

/* Fails because of something at the current line. */
void stream_reject(struct stream *stream, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool stream_failed(const struct stream *stream)
{
    return stream->error[0] != '\0';
}

#endif
