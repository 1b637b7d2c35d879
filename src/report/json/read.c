/* SPDX-License-Identifier: MIT */
#include "read.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "decode.h"
#include "keys.h"

struct reading {
    struct stream *stream;
    read_visitor_t visit;
    void *data;
};

static void fail_as_foreign(struct stream *stream, const char *reason)
{
    stream_fail(stream, "is not an ompstack report (%s); write one with `ompstack --json`", reason);
}

static void read_format(struct stream *stream)
{
    struct scalar format = stream_scalar(stream);
    if (format.type != SCALAR_INTEGER || format.negative || format.bits == 0)
        fail_as_foreign(stream, "its \"format\" is not a positive whole number");
    else if (format.bits > KEYS_FORMAT)
        stream_fail(stream,
                    "has report format %" PRIu64
                    ", which is newer than this ompstack's format %d; merge it with the ompstack "
                    "that wrote it, or a later one",
                    format.bits, KEYS_FORMAT);
}

static void read_processes(const struct reading *reading)
{
    struct stream *stream = reading->stream;
    for (struct stream_level list = stream_enter(stream, '['); stream_next(stream, &list);) {
        struct report *process = decode_process(stream);
        if (process)
            reading->visit(process, reading->data);
        report_free(process);
    }
}

/* A tool that rewrote the report may have put "format" last, and nothing can be believed without
   it: the processes are then set aside, and read afterwards. */
static void read_set_aside(const struct reading *reading, char *text, size_t newlines)
{
    struct stream inner = {.file = fmemopen(text, strlen(text), "r"), .newlines = newlines};
    if (inner.file) {
        read_processes(&(struct reading){&inner, reading->visit, reading->data});
        fclose(inner.file);
    } else {
        stream_fail_for_memory(&inner);
    }
    if (stream_failed(&inner))
        stream_fail(reading->stream, "%s", inner.error);
    stream_release(&inner);
}

static char *copy_value(struct stream *stream)
{
    const char *text = stream_skip(stream);
    char *copy = text ? strdup(text) : NULL;
    if (!copy)
        stream_fail_for_memory(stream);
    return copy;
}

static void read_report(const struct reading *reading)
{
    struct stream *stream = reading->stream;
    bool has_format = false;
    bool has_processes = false;
    char *set_aside = NULL;
    size_t newlines = 0;
    for (struct stream_level report = stream_enter(stream, '{'); stream_next(stream, &report);) {
        if (strcmp(report.key, "format") == 0) {
            read_format(stream);
            has_format = true;
        } else if (strcmp(report.key, "processes") == 0 && !has_processes) {
            newlines = stream->newlines;
            if (has_format)
                read_processes(reading);
            else
                set_aside = copy_value(stream);
            has_processes = true;
        } else {
            stream_skip(stream);
        }
    }
    if (!has_format || !has_processes)
        fail_as_foreign(stream, has_format ? "it has no \"processes\"" : "it has no \"format\"");
    if (set_aside && !stream_failed(stream))
        read_set_aside(reading, set_aside, newlines);
    free(set_aside);
}

/* What a file that does not begin as a JSON object most likely is. */
static void fail_by_first_byte(struct stream *stream, int first)
{
    enum { GZIP = 0x1f, ELF = 0x7f, UTF16_BIG = 0xfe, UTF16_LITTLE = 0xff };
    if (first == EOF)
        stream_fail(stream, "is empty; the ompstack that was to write it may have failed or have "
                            "been killed, so see its messages");
    else if (first == UTF16_BIG || first == UTF16_LITTLE)
        stream_fail(stream, "seems to be in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`");
    else if (first == GZIP)
        stream_fail(stream,
                    "seems to be compressed; unpack it, or use `zcat FILE | ompstack merge -`");
    else if (first == ELF)
        stream_fail(stream, "is not an ompstack report; if it is a core, first write its report "
                            "with `ompstack --json CORE`");
    else
        fail_as_foreign(stream, "it is not a JSON object");
}

bool read_reports(struct stream *stream, read_visitor_t visit, void *data)
{
    const struct reading reading = {stream, visit, data};
    stream_skip_mark(stream);
    if (stream_peek(stream) != '{')
        fail_by_first_byte(stream, stream_peek(stream));
    /* Several reports may follow one another, as cat leaves them. */
    while (stream_peek(stream) != EOF) {
        read_report(&reading);
        stream_skip_mark(stream);
    }
    return !stream_failed(stream);
}
