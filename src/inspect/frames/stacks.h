/* Each thread's frames.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_STACKS_H
#define INSPECT_FRAMES_STACKS_H

#include "symbolizer.h"

void stacks_assemble(struct snapshot *snapshot, struct symbolizer *symbolizer);
/* The index among the thread's frames of the first that belongs to that machine frame. */
report_index_t stacks_index(const struct snapshot *snapshot, const struct seen_thread *seen,
                            ompd_word_t machine_index);

#endif
