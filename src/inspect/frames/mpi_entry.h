/* Names the MPI function that has left the stack by a tail call.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_MPI_ENTRY_H
#define INSPECT_FRAMES_MPI_ENTRY_H

#include "inspect/flow/flow.h"
#include "symbolizer.h"

/* `inner` is the function of a thread's machine frame `index`, and `outer` that of the next one.
   Gives a frame for the MPI function that `outer` called, if that is gone; else NULL. */
const struct report_frame *mpi_entry_find(struct symbolizer *symbolizer, struct flow *flow,
                                          gompd_lwp_t lwp, uint64_t index,
                                          const struct report_frame *inner,
                                          const struct report_frame *outer);

#endif
