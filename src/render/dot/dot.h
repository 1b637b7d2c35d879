/* One process as Graphviz statements: regions, task dependences and who waits for whom.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_DOT_DOT_H
#define RENDER_DOT_DOT_H

#include "render/common/outline.h"
#include "render/common/writer.h"

void dot_begin(FILE *stream);
/* Nodes, clusters and edges, named so as to differ from those drawn with another `number`. */
void dot_process(struct writer *out, struct outline *outline, size_t number);
/* The process and its verdict, as lines of a label. */
void dot_caption(struct writer *out, const struct report *report);

#endif
