/* YAJL parses a chunk of the file at a time, and its callbacks queue what it finds there.
   SPDX-License-Identifier: MIT */
#include "events.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "util/text.h"
#include "util/vector.h"

enum { CHUNK_SIZE = 16 * 1024, MAX_DEPTH = 2048 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct queued {
    enum event_type type;
    size_t text; /* its place in `texts` */
    size_t length;
    size_t end; /* in the chunk */
};

struct events {
    FILE *file;
    struct failure *failure;
    bool failed;
    yajl_handle parser; /* of the current document */
    yajl_status status;
    VECTOR(unsigned char) chunk;
    size_t parsed;   /* bytes of the chunk */
    size_t position; /* in the chunk, for a message */
    size_t newlines; /* before the chunk */
    VECTOR(struct queued) queue;
    VECTOR(char) texts;
    size_t taken; /* from the queue */
    size_t depth;
};

static inline int queue(struct events *events, enum event_type type, const void *text,
                        size_t length)
{
    if (events->queue.count == events->queue.capacity)
        VECTOR_RESERVE(events->queue, 1);
    if (events->texts.count + length >= events->texts.capacity)
        VECTOR_RESERVE(events->texts, length + 1);
    size_t end = events->parsed + yajl_get_bytes_consumed(events->parser);
    events->queue.items[events->queue.count++] =
        (struct queued){type, events->texts.count, length, end};
    *(char *)mempcpy(events->texts.items + events->texts.count, text, length) = '\0';
    events->texts.count += length + 1;
    return true;
}

/* clang-format off */
static int on_null(void *events) { return queue(events, EVENT_NULL, "", 0); }
static int on_object(void *events) { return queue(events, EVENT_OBJECT, "", 0); }
static int on_array(void *events) { return queue(events, EVENT_ARRAY, "", 0); }
static int on_end(void *events) { return queue(events, EVENT_END, "", 0); }
/* clang-format on */

static int on_boolean(void *events, int value)
{
    return queue(events, value ? EVENT_TRUE : EVENT_FALSE, "", 0);
}

/* As text, since YAJL's own integers are signed and a loop's bounds may not be. */
static int on_number(void *events, const char *text, size_t length)
{
    return queue(events, EVENT_NUMBER, text, length);
}

static int on_string(void *events, const unsigned char *text, size_t length)
{
    return queue(events, EVENT_STRING, text, length);
}

struct events *events_open(FILE *file, struct failure *failure)
{
    struct events *events = allocate(1, sizeof *events);
    *events = (struct events){.file = file, .failure = failure};
    VECTOR_RESERVE(events->chunk, CHUNK_SIZE);
    return events;
}

void events_close(struct events *events)
{
    if (events->parser)
        yajl_free(events->parser);
    free(events->chunk.items);
    free(events->queue.items);
    free(events->texts.items);
    free(events);
}

bool events_failed(const struct events *events)
{
    return events->failed;
}

void events_fail(struct events *events, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = text_vformat(format, arguments);
    va_end(arguments);
    if (!events->failed)
        failure_set(events->failure, FAILURE_OTHER, "%s", message);
    events->failed = true;
    free(message);
}

static size_t line_at(const struct events *events, size_t position)
{
    size_t line = events->newlines + 1;
    const unsigned char *end = events->chunk.items + position;
    for (const unsigned char *at = events->chunk.items; (at = memchr(at, '\n', end - at)); at++)
        line++;
    return line;
}

void events_reject(struct events *events, const char *format, ...)
{
    if (events->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *fault = text_vformat(format, arguments);
    va_end(arguments);
    events_fail(events,
                "is not a valid report (line %zu: %s); write it with `ompstack --json -o FILE`, "
                "which keeps other output out of it",
                line_at(events, events->position), fault);
    free(fault);
}

/* Drops what has been parsed, and reads on.  Gives the number of bytes that are not parsed. */
static size_t refill(struct events *events)
{
    size_t left = events->chunk.count - events->parsed;
    events->newlines = line_at(events, events->parsed) - 1;
    memmove(events->chunk.items, events->chunk.items + events->parsed, left);
    events->parsed = events->position = 0;
    events->chunk.count =
        left + fread(events->chunk.items + left, 1, events->chunk.capacity - left, events->file);
    if (ferror(events->file))
        events_fail(events, "cannot be read (%s); give the report files themselves",
                    strerror(errno));
    return events->chunk.count;
}

int events_next_document(struct events *events)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_string,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_end};
    const size_t mark = strlen(BYTE_ORDER_MARK);
    for (;;) {
        size_t left = events->chunk.count - events->parsed;
        if ((left < mark && (left = refill(events)) == 0) || events->failed)
            return EOF;
        const unsigned char *next = events->chunk.items + events->parsed;
        if (left >= mark && memcmp(next, BYTE_ORDER_MARK, mark) == 0)
            events->parsed += mark;
        else if (isspace(*next))
            events->parsed++;
        else
            break;
    }
    if (events->parser)
        yajl_free(events->parser);
    events->parser = must_have(yajl_alloc(&callbacks, NULL, events));
    /* It then stops at the document's end. */
    yajl_config(events->parser, yajl_allow_trailing_garbage, 1);
    events->position = events->parsed;
    return events->chunk.items[events->parsed];
}

static void reject_syntax(struct events *events)
{
    unsigned char *error = must_have(yajl_get_error(events->parser, false, NULL, 0));
    /* YAJL may have taken the line's end too. */
    events->position = events->parsed ? events->parsed - 1 : 0;
    events_reject(events, "%.*s", (int)strcspn((char *)error, ".\n"), error);
    yajl_free_error(events->parser, error);
}

/* Queues at least one event, or fails. */
static void parse_more(struct events *events)
{
    events->queue.count = events->texts.count = events->taken = 0;
    for (size_t round = 0; !events->failed && events->queue.count == 0; round++) {
        if (events->status != yajl_status_ok)
            return reject_syntax(events);
        /* YAJL scans an unfinished string anew with each chunk, so chunks must grow with it. */
        if (round > 1)
            VECTOR_RESERVE(events->chunk, events->chunk.capacity);
        if (events->parsed == events->chunk.count && refill(events) == 0)
            return events_fail(events,
                               "is cut off at line %zu; check that ompstack had finished and that "
                               "the disk was not full, and copy or write the report again",
                               line_at(events, 0));
        events->status = yajl_parse(events->parser, events->chunk.items + events->parsed,
                                    events->chunk.count - events->parsed);
        events->parsed += yajl_get_bytes_consumed(events->parser);
    }
}

struct event events_take(struct events *events)
{
    if (!events->failed && events->taken == events->queue.count)
        parse_more(events);
    if (events->failed)
        return (struct event){EVENT_END, "", 0};
    const struct queued *next = &events->queue.items[events->taken++];
    events->position = next->end;
    if (next->type == EVENT_END)
        events->depth--;
    else if ((next->type == EVENT_OBJECT || next->type == EVENT_ARRAY)
             && ++events->depth > MAX_DEPTH)
        events_reject(events, "more than %d levels of nesting", MAX_DEPTH);
    return (struct event){next->type, events->texts.items + next->text, next->length};
}

static void skip_to_depth(struct events *events, size_t depth)
{
    while (events->depth > depth && !events->failed)
        events_take(events);
}

void events_skip(struct events *events, struct event first)
{
    if (first.type == EVENT_OBJECT || first.type == EVENT_ARRAY)
        skip_to_depth(events, events->depth - 1);
}

void events_recover(struct events *events)
{
    events->failed = false;
    skip_to_depth(events, 1);
}
