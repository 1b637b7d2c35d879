/* A thread's machine frames, with the part of the stack that each owns.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_FRAME_MEMORY_H
#define INSPECT_LIBC_FRAME_MEMORY_H

#include "inspect/snapshot/snapshot.h"

struct frame_memory {
    ompd_addr_t pc;
    ompd_addr_t start;
    ompd_addr_t end; /* `start` for the outermost, and for one that does not lie below its caller */
    bool is_interrupted; /* by a signal, so that the frame within is the kernel's */
};

/* False past the last frame, and in a probe.  Only for a reader's `describe`. */
bool frame_memory_get(const struct snapshot *snapshot, const struct seen_thread *thread,
                      size_t index, struct frame_memory *frame);
/* Whether `address` is in the C library, its threads library or its loader. */
bool is_in_c_library(const struct session *session, ompd_addr_t address);

#endif
