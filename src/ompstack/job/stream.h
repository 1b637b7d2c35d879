/* JSON read a piece at a time.  The caller steps through the outer objects and arrays, and has
   Jansson parse each piece within, so that memory follows the largest piece and not the file.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_JOB_STREAM_H
#define OMPSTACK_JOB_STREAM_H

#include <jansson.h>
#include <stdbool.h>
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

void stream_release(struct stream *stream);

/* The next character that is not white space, left unread; EOF at the end or after a failure. */
int stream_peek(struct stream *stream);

/* Passes over a UTF-8 byte-order mark, if one comes next. */
void stream_skip_mark(struct stream *stream);

/* `opener` is '{' or '['. */
struct stream_level stream_enter(struct stream *stream, char opener);

/* Moves to the level's next value, which the caller must then read.  False after the last. */
bool stream_next(struct stream *stream, struct stream_level *level);

/* One whole value, which the caller releases; NULL on failure.  An integer too great for an int64_t
   comes as a string of digits. */
json_t *stream_value(struct stream *stream);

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
