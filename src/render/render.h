/* Writes reports as text, JSON or a Graphviz picture.  The caller checks its stream for errors.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_RENDER_H
#define RENDER_RENDER_H

#include <stdio.h>

#include "render/common/options.h"
#include "report/job.h"

/* One report on any number of processes.  JSON is written as they are added; text and pictures
   are written at the end, with like processes grouped, and keep one drawing for each state. */
struct render_job;

struct render_job *render_open(FILE *stream, const struct render_options *options);
/* Keeps no pointer into `report`. */
void render_add(struct render_job *job, const struct report *report);
/* Gives the verdict on them all, which is shown if there are several.  It must last until the
 * close. */
void render_conclude(struct render_job *job, const struct job_report *conclusion);
void render_close(struct render_job *job);

/* Opens, adds one process and closes. */
void render_process(FILE *stream, const struct render_options *options,
                    const struct report *report);

#endif
