/* SPDX-License-Identifier: MIT */
#include "read.h"

#include <string.h>

#include "decode.h"
#include "keys.h"

/* A tool that rewrote a report may have put "format" last.  Until then nothing can be believed, so
   the processes and their first fault are held back. */
struct document {
    struct events *events;
    struct failure *failure;
    read_visitor_t visit;
    void *data;
    bool has_format;
    bool has_processes;
    VECTOR(struct report *) held;
    struct failure held_fault; /* its message is empty if there is none */
};

static void fail_as_foreign(struct events *events, const char *reason)
{
    events_fail(events, "is not an ompstack report (%s); write one with `ompstack --json`", reason);
}

static void release_held(struct document *document, bool are_valid)
{
    FOR_EACH (process, document->held) {
        if (are_valid)
            document->visit(*process, document->data);
        report_free(*process);
    }
    document->held.count = 0;
}

static void read_format(struct document *document)
{
    struct events *events = document->events;
    struct event format = events_take(events);
    char *end = NULL;
    long long number = strtoll(format.text, &end, 10);
    if (format.type != EVENT_NUMBER || *end || number <= 0)
        fail_as_foreign(events, "its \"format\" is not a positive whole number");
    else if (number > KEYS_FORMAT)
        events_fail(events,
                    "has report format %lld, which is newer than this ompstack's format %d; merge "
                    "it with the ompstack that wrote it, or a later one",
                    number, KEYS_FORMAT);
    document->has_format = true;
    release_held(document, !events_failed(events));
    if (document->held_fault.message[0])
        events_fail(events, "%s", document->held_fault.message);
}

static void read_processes(struct document *document)
{
    struct events *events = document->events;
    document->has_processes = true;
    if (events_take(events).type != EVENT_ARRAY)
        events_reject(events, "\"processes\" should be a list");
    for (struct event event; (event = events_take(events)).type != EVENT_END;) {
        if (event.type != EVENT_OBJECT)
            events_reject(events, "\"processes\" should be a list of objects");
        struct report *process = decode_process(events);
        if (process)
            VECTOR_ADD(document->held, process);
        if (document->has_format)
            release_held(document, true);
    }
    if (events_failed(events) && !document->has_format) {
        document->held_fault = *document->failure;
        events_recover(events);
    }
}

static void read_document(struct document *document)
{
    struct events *events = document->events;
    events_take(events); /* the opening brace */
    for (struct event key; (key = events_take(events)).type != EVENT_END;) {
        if (strcmp(key.text, "format") == 0)
            read_format(document);
        else if (strcmp(key.text, "profile") == 0 && !document->has_processes)
            events_fail(events, "is a profile, not a report, and profiles cannot be merged; to get "
                                "one profile of several processes, give them all to one `ompstack "
                                "profile`");
        else if (strcmp(key.text, "processes") != 0)
            events_skip(events, events_take(events));
        else if (document->has_processes)
            events_reject(events, "\"processes\" should be there only once");
        else
            read_processes(document);
    }
    if (!document->has_format)
        fail_as_foreign(events, "it has no \"format\"");
    if (!document->has_processes)
        fail_as_foreign(events, "it has no \"processes\"");
    release_held(document, false);
    free(document->held.items);
}

/* What a file that does not begin as a JSON object most likely is. */
static void fail_by_first_byte(struct events *events, int first)
{
    enum { GZIP = 0x1f, ELF = 0x7f, UTF16_BIG = 0xfe, UTF16_LITTLE = 0xff };
    if (first == EOF)
        events_fail(events, "is empty; the ompstack that was to write it may have failed or have "
                            "been killed, so see its messages");
    else if (first == UTF16_BIG || first == UTF16_LITTLE)
        events_fail(events, "seems to be in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`");
    else if (first == GZIP)
        events_fail(events,
                    "seems to be compressed; unpack it, or use `zcat FILE | ompstack merge -`");
    else if (first == ELF)
        events_fail(events, "is not an ompstack report; if it is a core, first write its report "
                            "with `ompstack --json CORE`");
    else
        fail_as_foreign(events, "it is not a JSON object");
}

bool read_reports(FILE *file, read_visitor_t visit, void *data, struct failure *failure)
{
    struct events *events = events_open(file, failure);
    int first = events_next_document(events);
    if (first != '{')
        fail_by_first_byte(events, first);
    /* Several reports may follow one another, as cat leaves them. */
    for (; first == '{'; first = events_next_document(events))
        read_document(
            &(struct document){.events = events, .failure = failure, .visit = visit, .data = data});
    if (first != EOF)
        events_reject(events, "'{' expected");
    bool whole = !events_failed(events);
    events_close(events);
    return whole;
}
