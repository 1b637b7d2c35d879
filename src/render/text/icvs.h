/* ICVs as text.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_ICVS_H
#define RENDER_TEXT_ICVS_H

#include "render/common/describe.h"

/* Those in which a thread differs from its runtime. */
void text_thread_icvs(struct writer *out, size_t indent, const report_icvs_t *icvs);
void text_runtime_icvs(struct writer *out, const struct report *report,
                       const struct report_runtime *runtime);

#endif
