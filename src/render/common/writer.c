/* SPDX-License-Identifier: MIT */
#include "writer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"
#include "util/text.h"

#define TEXT_WIDTH 100
#define NARROWEST_WIDTH 60
#define LABEL_WIDTH 76
#define MAX_LIST_LENGTH 40

static bool is_label(const struct writer *out)
{
    return out->options->format == RENDER_DOT;
}

size_t writer_width(const struct writer *out)
{
    size_t columns = out->options->width;
    if (is_label(out))
        return LABEL_WIDTH;
    if (columns == 0 || columns > TEXT_WIDTH)
        return TEXT_WIDTH;
    return columns < NARROWEST_WIDTH ? NARROWEST_WIDTH : columns;
}

static void break_line(struct writer *out)
{
    fputs(is_label(out) ? "\\l" : "\n", out->stream);
    out->lines++;
    out->column = 0;
    out->spaces = 0;
}

static void write_word(struct writer *out, const char *word, size_t length)
{
    if (out->hang && out->spaces && out->column > out->hang
        && out->column + out->spaces + length >= writer_width(out)) {
        break_line(out);
        out->spaces = out->hang;
    }
    for (; out->spaces > 0; out->spaces--, out->column++)
        putc(' ', out->stream);
    out->column +=
        escape_write(out->stream, is_label(out) ? ESCAPE_DOT : ESCAPE_TERMINAL, word, length);
}

void writer_flush(struct writer *out)
{
    if (out->word_length > 0)
        write_word(out, out->word, out->word_length);
    out->word_length = 0;
}

static void extend_word(struct writer *out, const char *piece, size_t length)
{
    if (length > sizeof out->word - out->word_length) {
        writer_flush(out);
        write_word(out, piece, length);
        return;
    }
    memcpy(out->word + out->word_length, piece, length);
    out->word_length += length;
}

void writer_start(struct writer *out, size_t indent)
{
    out->spaces = indent;
}

void writer_wrap(struct writer *out, size_t hang)
{
    out->hang = hang;
}

void writer_start_wrapped(struct writer *out, size_t indent, size_t hang)
{
    out->spaces = indent;
    out->hang = hang;
}

void writer_add(struct writer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    for (const char *rest = text; *rest;) {
        size_t word = strcspn(rest, " ");
        if (word > 0) {
            extend_word(out, rest, word);
        } else {
            writer_flush(out);
            out->spaces++;
        }
        rest += word > 0 ? word : 1;
    }
    free(text);
}

void writer_style(struct writer *out, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0",  [STYLE_STRONG] = "1",     [STYLE_FAINT] = "2",
        [STYLE_BAD] = "1;31", [STYLE_WARNING] = "1;33", [STYLE_GOOD] = "1;32",
    };
    writer_flush(out);
    if (out->options->color && !is_label(out))
        fprintf(out->stream, "\033[%sm", codes[style]);
}

void writer_tab(struct writer *out, size_t column)
{
    writer_flush(out);
    out->spaces = column > out->column + 2 ? column - out->column : 2;
}

void writer_end(struct writer *out)
{
    writer_flush(out);
    break_line(out);
    out->hang = 0;
}

void writer_paragraph(struct writer *out, size_t indent, const char *text)
{
    if (!text)
        return;
    writer_start_wrapped(out, indent, indent);
    writer_add(out, "%s", text);
    writer_end(out);
}

void writer_count(struct writer *out, size_t count, const char *noun)
{
    bool ends_in_s = noun[strlen(noun) - 1] == 's';
    writer_add(out, "%zu %s%s", count, noun, count == 1 ? "" : ends_in_s ? "es" : "s");
}

static void sort_distinct(numbers_t *numbers)
{
    VECTOR_SORT(*numbers);
    size_t distinct = 0;
    FOR_EACH (number, *numbers)
        if (distinct == 0 || *number != numbers->items[distinct - 1])
            numbers->items[distinct++] = *number;
    numbers->count = distinct;
}

void writer_numbers(struct writer *out, const char *noun, numbers_t *numbers)
{
    sort_distinct(numbers);
    const int64_t *items = numbers->items;
    size_t count = numbers->count;
    writer_add(out, "%s%s", noun, count == 1 ? "" : "s");
    extend_word(out, " ", 1);
    size_t first = 0;
    while (first < count && (out->options->full || out->word_length < MAX_LIST_LENGTH)) {
        size_t last = first;
        while (last + 1 < count && items[last] < INT64_MAX && items[last] + 1 == items[last + 1])
            last++;
        writer_add(out, "%s%" PRId64, first ? "," : "", items[first]);
        if (last > first)
            writer_add(out, "%c%" PRId64, last == first + 1 ? ',' : '-', items[last]);
        first = last + 1;
    }
    if (first < count)
        writer_add(out, " and %zu more", count - first);
}

void writer_omitted(struct writer *out, size_t indent, size_t count, const char *noun)
{
    if (count == 0)
        return;
    writer_start(out, indent);
    writer_add(out, "... and ");
    writer_count(out, count, noun);
    writer_add(out, " (--full shows all)");
    writer_end(out);
}

size_t writer_limit(const struct writer *out, size_t count, size_t limit)
{
    /* One more item takes no more room than the line that would stand for it. */
    return out->options->full || count <= limit + 1 ? count : limit;
}
