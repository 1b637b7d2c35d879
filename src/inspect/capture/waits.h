/* Each thread's state and wait.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_WAITS_H
#define INSPECT_CAPTURE_WAITS_H

#include "inspect/frames/symbolizer.h"

/* From a gompd_wait_kind_t.  An idle worker's gives WAIT_UNKNOWN. */
enum wait_kind wait_kind_from(ompd_word_t kind);

/* NULL if there is no wait to show. */
struct report_wait *waits_make(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                               const gompd_wait_info_t *info);
/* Whatever is outside OpenMP is a futex, until a reader says more. */
void waits_assemble(struct snapshot *snapshot, struct symbolizer *symbolizer);
/* After the readers: names the awaited objects, and describes the waits. */
void waits_describe(struct snapshot *snapshot, struct symbolizer *symbolizer);
/* The same for one wait, without regard to its thread's state. */
void waits_describe_one(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                        struct report_wait *wait);

#endif
