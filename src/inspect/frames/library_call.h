/* Names the function of a system library that the program called, where that has left the stack.
   malloc, sem_wait and pthread_once end in tail calls to functions with internal names, or none.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_LIBRARY_CALL_H
#define INSPECT_FRAMES_LIBRARY_CALL_H

#include "inspect/flow/flow.h"
#include "symbolizer.h"

/* A frame to stand between `inner`, which is at the instruction `within`, and the call that returns
   to `return_address`; NULL if none is missing. */
const struct report_frame *library_call_find(struct symbolizer *symbolizer, struct flow *flow,
                                             const struct report_frame *inner, ompd_addr_t within,
                                             ompd_addr_t return_address);

#endif
