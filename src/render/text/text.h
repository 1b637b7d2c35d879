/* One process as text: the verdict, then the evidence.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_TEXT_H
#define RENDER_TEXT_TEXT_H

#include "render/common/outline.h"
#include "render/common/writer.h"

/* The heading, the verdict, the findings and the warnings. */
void text_verdict(struct page *page, const struct report *process);
/* Regions, threads, tasks and ICVs. */
void text_evidence(struct page *page, struct outline *outline);

/* Those in which a thread differs from its runtime. */
void text_thread_icvs(struct page *page, size_t indent, const struct report_icvs *icvs);
void text_runtime_icvs(struct page *page, const struct report *process,
                       const struct report_runtime *runtime);

/* The rows of a stack, with recursion and great depth summed up.  `above` remembers the stack that
   was drawn last, so that outer frames in common need not be repeated: zero it to begin. */
struct stack_above {
    likeness_t *rows;
    size_t count;
};

void text_stack(struct page *page, size_t indent, const struct stack *stack,
                const struct report_thread *thread, const struct report_region *region,
                struct stack_above *above);

/* "  ... 12 more things", and how to see them. */
void text_omitted(struct page *page, size_t indent, size_t count, const char *noun);

#endif
