/* How a report is to be written.  The Python package mirrors these types, so they are spelt as
   those of the public headers are.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_OPTIONS_H
#define RENDER_COMMON_OPTIONS_H

#include <stdbool.h>

typedef enum render_format {
    render_text,
    render_json,
    render_dot,
    render_verdict /* the first part of the text: the verdict, the findings and the warnings */
} render_format_t;

/* All zero gives plain text. */
typedef struct render_options {
    render_format_t format;
    bool color;
    bool runtime_frames; /* show those of libgomp, the agent and the C library */
    bool full;           /* shorten no list or stack, and show every ICV */
    unsigned width;      /* of a terminal, in columns; 0 if there is none */
} render_options_t;

#endif
