/* How a report is to be written.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_OPTIONS_H
#define RENDER_COMMON_OPTIONS_H

#include <stdbool.h>

enum render_format {
    RENDER_TEXT,
    RENDER_JSON,
    RENDER_DOT,
    RENDER_VERDICT /* the first part of the text: the verdict, the findings and the warnings */
};

/* All zero gives plain text. */
struct render_options {
    enum render_format format;
    bool color;
    bool runtime_frames; /* show those of libgomp, the agent and the C library */
    bool full;           /* shorten no list or stack, and show every ICV */
    unsigned width;      /* of a terminal, in columns; 0 if there is none */
};

#endif
