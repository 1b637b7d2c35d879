/* Lines for a person, on a terminal or in a picture's label.  All that passes through is escaped,
   so no caller has to know which of its strings came from the target.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_WRITER_H
#define RENDER_COMMON_WRITER_H

#include <stdio.h>

#include "options.h"
#include "util/vector.h"

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_BAD, STYLE_WARNING, STYLE_GOOD };

#define WRITER_WORD_SIZE 256

struct writer {
    FILE *stream;
    const struct render_options *options;
    size_t lines;
    size_t column;
    size_t spaces; /* owed before the next word */
    size_t hang;   /* where a wrapped line goes on; 0 if this one is not to be wrapped */
    char word[WRITER_WORD_SIZE]; /* a word may come in pieces, and is held back until it ends */
    size_t word_length;
};

/* The column that no wrapped line reaches. */
size_t writer_width(const struct writer *out);
void writer_start(struct writer *out, size_t indent);
/* Lets the rest of the line wrap, at spaces, to column `hang`. */
void writer_wrap(struct writer *out, size_t hang);
/* writer_start, then writer_wrap. */
void writer_start_wrapped(struct writer *out, size_t indent, size_t hang);
void writer_add(struct writer *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void writer_style(struct writer *out, enum style style);
/* Moves on to `column`, and by two spaces at least. */
void writer_tab(struct writer *out, size_t column);
void writer_end(struct writer *out);
/* Call before reading `column`, or writing to the stream, within a line. */
void writer_flush(struct writer *out);

/* A wrapped paragraph; nothing for NULL. */
void writer_paragraph(struct writer *out, size_t indent, const char *text);
/* "1 thread", "2 threads". */
void writer_count(struct writer *out, size_t count, const char *noun);
/* "thread 2", "threads 0,1,4-7".  Sorts `numbers`, and lists each once. */
void writer_numbers(struct writer *out, const char *noun, numbers_t *numbers);

/* "  ... and 12 more things", and how to see them; nothing if there are none. */
void writer_omitted(struct writer *out, size_t indent, size_t count, const char *noun);

/* How many of `count` items to show, if `limit` is enough for a reader. */
size_t writer_limit(const struct writer *out, size_t count, size_t limit);

#endif
