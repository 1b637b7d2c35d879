/* The MPI call that a thread is in, with the machine frames that carry it out.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_CALL_H
#define INSPECT_MPI_CALL_H

#include "inspect/snapshot/snapshot.h"
#include "report/mpi_calls.h"

struct call_frame {
    uint64_t index; /* for the host */
    ompd_addr_t pc;
    ompd_addr_t sp;
    const struct report_frame *function;
    /* The function that was called, if it has left this one in its place by a tail call. */
    const struct report_frame *replaced;
};

struct pending_call {
    const struct seen_thread *seen;
    struct report_thread *thread;
    const struct mpi_call *facts;     /* NULL for one that is not listed */
    struct mpi_wait *wait;            /* NULL for one that does not wait for other ranks */
    VECTOR(struct call_frame) frames; /* innermost first; the last is the call's own */
};

typedef VECTOR(struct pending_call) pending_calls_t;

/* Gives a wait, of which only the call's name is known, to each thread that waits in MPI. */
pending_calls_t pending_calls_find(const struct snapshot *snapshot);
void pending_calls_release(pending_calls_t *calls);

bool call_frame_is(const struct call_frame *frame, const char *pattern);

#endif
