/* SPDX-License-Identifier: MIT */
#include "writer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "group.h"
#include "util/escape.h"

#define TEXT_WIDTH 100
#define NARROWEST_WIDTH 60
#define LABEL_WIDTH 76
#define MAX_LIST_LENGTH 40

static bool is_label(const struct page *page)
{
    return page->options->format == render_dot;
}

static size_t width(const struct page *page)
{
    size_t columns = page->options->width;
    if (is_label(page))
        return LABEL_WIDTH;
    if (columns == 0 || columns > TEXT_WIDTH)
        return TEXT_WIDTH;
    return columns < NARROWEST_WIDTH ? NARROWEST_WIDTH : columns;
}

static void break_line(struct page *page)
{
    fputs(is_label(page) ? "\\l" : "\n", page->stream);
    page->lines++;
    page->column = 0;
    page->spaces = 0;
}

static void write_word(struct page *page, const char *word, size_t length)
{
    if (page->hang && page->spaces && page->column > page->hang
        && page->column + page->spaces + length >= width(page)) {
        break_line(page);
        page->spaces = page->hang;
    }
    for (; page->spaces > 0; page->spaces--, page->column++)
        putc(' ', page->stream);
    page->column +=
        escape_write(page->stream, is_label(page) ? ESCAPE_DOT : ESCAPE_TERMINAL, word, length);
}

void page_flush(struct page *page)
{
    if (page->word_length > 0)
        write_word(page, page->word, page->word_length);
    page->word_length = 0;
}

static void extend_word(struct page *page, const char *piece, size_t length)
{
    if (length > sizeof page->word - page->word_length) {
        page_flush(page);
        write_word(page, piece, length);
        return;
    }
    memcpy(page->word + page->word_length, piece, length);
    page->word_length += length;
}

void page_start(struct page *page, size_t indent)
{
    page->spaces = indent;
}

void page_wrap(struct page *page, size_t hang)
{
    page->hang = hang;
}

void page_add(struct page *page, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        page->failed = true;
        return;
    }
    for (const char *rest = text; *rest;) {
        size_t word = strcspn(rest, " ");
        if (word > 0) {
            extend_word(page, rest, word);
        } else {
            page_flush(page);
            page->spaces++;
        }
        rest += word > 0 ? word : 1;
    }
    free(text);
}

void page_style(struct page *page, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0",  [STYLE_STRONG] = "1",     [STYLE_FAINT] = "2",
        [STYLE_BAD] = "1;31", [STYLE_WARNING] = "1;33", [STYLE_GOOD] = "1;32",
    };
    page_flush(page);
    if (page->options->color && !is_label(page))
        fprintf(page->stream, "\033[%sm", codes[style]);
}

void page_tab(struct page *page, size_t column)
{
    page_flush(page);
    page->spaces = column > page->column + 2 ? column - page->column : 2;
}

void page_end(struct page *page)
{
    page_flush(page);
    break_line(page);
    page->hang = 0;
}

void page_paragraph(struct page *page, size_t indent, const char *text)
{
    if (!text)
        return;
    page_start(page, indent);
    page_wrap(page, indent);
    page_add(page, "%s", text);
    page_end(page);
}

void page_count(struct page *page, size_t count, const char *noun)
{
    bool hisses = noun[strlen(noun) - 1] == 's';
    page_add(page, "%zu %s%s", count, noun, count == 1 ? "" : hisses ? "es" : "s");
}

void page_numbers(struct page *page, const char *noun, int64_t *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, numbers_compare);
    page_add(page, "%s%s", noun, count == 1 ? "" : "s");
    extend_word(page, " ", 1);
    size_t first = 0;
    while (first < count && (page->options->full || page->word_length < MAX_LIST_LENGTH)) {
        size_t last = first;
        while (last + 1 < count && numbers[last + 1] - 1 == numbers[last])
            last++;
        page_add(page, "%s%" PRId64, first ? "," : "", numbers[first]);
        if (last > first)
            page_add(page, "%c%" PRId64, last == first + 1 ? ',' : '-', numbers[last]);
        first = last + 1;
    }
    if (first < count)
        page_add(page, " and %zu more", count - first);
}

size_t page_limit(const struct page *page, size_t count, size_t limit)
{
    /* One more item takes no more room than the line that would stand for it. */
    return page->options->full || count <= limit + 1 ? count : limit;
}

void *page_alloc(struct page *page, size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    page->failed |= !memory;
    return memory;
}
