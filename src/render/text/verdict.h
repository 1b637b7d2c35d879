/* The head of a text report: the process, its verdict, the findings and the warnings.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_VERDICT_H
#define RENDER_TEXT_VERDICT_H

#include "render/common/describe.h"
#include "report/job.h"

void text_verdict(struct writer *out, const struct report *report);
void text_job_verdict(struct writer *out, const struct job_report *job);
/* "[kind] message", its evidence and its remedy, after a blank line unless `index` is 0. */
void text_finding(struct writer *out, const struct report_finding *finding, size_t index);

#endif
