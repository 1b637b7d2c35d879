/* The rows of a stack, with recursion and great depth summed up.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_STACK_H
#define RENDER_TEXT_STACK_H

#include "render/common/describe.h"

/* The stack that was drawn last, so that outer frames in common need not be repeated.  Zero it to
   begin. */
struct stack_above {
    uint64_t *rows; /* their signatures, outermost first */
    size_t count;
};

void text_stack(struct writer *out, size_t indent, const struct stack *stack,
                const struct report_thread *thread, const struct report_region *region,
                struct stack_above *above);

#endif
