/* The body of a text report: regions, threads, tasks and ICVs.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_EVIDENCE_H
#define RENDER_TEXT_EVIDENCE_H

#include "render/common/describe.h"

void text_evidence(struct writer *out, struct outline *outline);

#endif
