/* Lines for a person, on a terminal or in a picture's label.  All that passes through is escaped,
   so no caller has to know which of its strings came from the target.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_WRITER_H
#define RENDER_COMMON_WRITER_H

#include "render/render.h"

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_BAD, STYLE_WARNING, STYLE_GOOD };

#define PAGE_WORD_SIZE 256

struct page {
    FILE *stream;
    const render_options_t *options;
    size_t lines;
    size_t column;
    size_t spaces; /* owed before the next word */
    size_t hang;   /* where a wrapped line goes on; 0 if this one is not to be wrapped */
    char word[PAGE_WORD_SIZE]; /* a word may come in pieces, and is held back until it ends */
    size_t word_length;
    bool failed; /* memory ran out */
};

void page_start(struct page *page, size_t indent);
/* Lets the rest of the line wrap, at spaces, to column `hang`. */
void page_wrap(struct page *page, size_t hang);
void page_add(struct page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));
void page_style(struct page *page, enum style style);
/* Moves on to `column`, and by two spaces at least. */
void page_tab(struct page *page, size_t column);
void page_end(struct page *page);
/* Call before reading `column`, or writing to the stream, within a line. */
void page_flush(struct page *page);

/* A wrapped paragraph; nothing for NULL. */
void page_paragraph(struct page *page, size_t indent, const char *text);
/* "1 thread", "2 threads". */
void page_count(struct page *page, size_t count, const char *noun);
/* "thread 2", "threads 0,1,4-7".  Sorts `numbers`. */
void page_numbers(struct page *page, const char *noun, int64_t *numbers, size_t count);

/* How many of `count` items to show, if `limit` is enough for a page. */
size_t page_limit(const struct page *page, size_t count, size_t limit);
/* Zeroed memory for the caller to free, or NULL, which the page remembers. */
void *page_alloc(struct page *page, size_t count, size_t size);

#endif
