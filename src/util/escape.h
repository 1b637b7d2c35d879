/* Keeps names from the target from being anything but text.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_ESCAPE_H
#define UTIL_ESCAPE_H

#include <stdio.h>

enum escape_for {
    ESCAPE_TERMINAL, /* control characters and invalid bytes become \xNN */
    ESCAPE_DOT,      /* the same, quoted for a label */
    ESCAPE_XML,      /* the same, with entities, for text or an attribute */
    ESCAPE_FOLDED,   /* the same, and a semicolon too, for a frame in a folded stack */
    ESCAPE_JSON      /* only invalid bytes do; quoted for a string, in ASCII */
};

/* Gives the number of characters that a reader sees. */
size_t escape_write(FILE *stream, enum escape_for use, const char *text, size_t length);

#endif
