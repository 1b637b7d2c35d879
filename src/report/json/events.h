/* YAJL's events, taken one at a time, so that the reader can descend by recursion while memory
   does not follow the size of the file.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_EVENTS_H
#define REPORT_JSON_EVENTS_H

#include <stdio.h>

#include "util/failure.h"

enum event_type {
    EVENT_END, /* of an object or array; after a failure, every event is this */
    EVENT_OBJECT,
    EVENT_ARRAY,
    EVENT_NULL,
    EVENT_FALSE,
    EVENT_TRUE,
    EVENT_NUMBER,
    EVENT_STRING /* a key too */
};

struct event {
    enum event_type type;
    const char *text; /* of a number or string, else empty; lasts until the next event is taken */
    size_t length;
};

struct events;

/* The first failure goes to `failure`, worded to follow the file's name. */
struct events *events_open(FILE *file, struct failure *failure);
void events_close(struct events *events);

/* Passes over white space and byte-order marks to the next document.  Gives its first byte, or
   EOF. */
int events_next_document(struct events *events);
struct event events_take(struct events *events);
/* Passes over the rest of the value that began with `first`. */
void events_skip(struct events *events, struct event first);

bool events_failed(const struct events *events);
void events_fail(struct events *events, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Fails because of something on the line of the last event. */
void events_reject(struct events *events, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Forgets a failure, and moves on to the document's next key.  One in the JSON itself recurs. */
void events_recover(struct events *events);

#endif
