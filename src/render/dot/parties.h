/* A job's wait graph as Graphviz statements: which ranks wait for which.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_DOT_PARTIES_H
#define RENDER_DOT_PARTIES_H

#include "render/common/writer.h"
#include "report/job.h"

/* One cluster, headed by the verdict. */
void dot_parties(struct writer *out, const struct job_report *job);

#endif
