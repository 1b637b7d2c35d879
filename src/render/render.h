/* Writes reports as text, JSON or a Graphviz picture.  The caller checks its stream for errors.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_RENDER_H
#define RENDER_RENDER_H

#include <stdio.h>

#include "report/report.h"

#pragma GCC visibility push(default)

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

/* One report on any number of processes.  JSON is written as they are added; text and pictures
   are written at the end, with like processes folded, and keep one page for each state. */
struct render_job;

/* NULL if there is no memory. */
struct render_job *render_open(FILE *stream, const render_options_t *options);
/* Keeps no pointer into `process`. */
void render_add(struct render_job *job, const struct report *process);
/* False if memory ran out at any point, so that the output lacks something. */
bool render_close(struct render_job *job);

/* The three calls above, for one process. */
bool render_process(FILE *stream, const render_options_t *options, const struct report *process);

/* The MPI function that the program called and `thread` is in, such as "MPI_Barrier", or NULL. */
const char *render_mpi_call(const struct report_thread *thread);

#pragma GCC visibility pop

#endif
