/* Writes reports where and how the options say.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_OUTPUT_H
#define OMPSTACK_COMMON_OUTPUT_H

#include <stdio.h>

#include "options.h"
#include "render/common/options.h"
#include "report/report.h"

struct output;

/* How the options and `stream` want text to look. */
struct render_options output_style(const struct options *options, FILE *stream);

/* `stream` is used without -o.  Creates no file yet, but complains and gives NULL if it is plain
   that -o cannot be written. */
struct output *output_open(const struct options *options, FILE *stream);

/* The caller keeps `report`. */
void output_add(struct output *output, const struct report *report);

/* Says that a process which was asked for has no report: the output is then partial. */
void output_note_missing(struct output *output);

/* Adds a sentence to the notes of the job. */
void output_add_note(struct output *output, const char *sentence);

/* Complains of what could not be written.  STATUS_NO_REPORT also if nothing was added. */
enum status output_close(struct output *output);

#endif
