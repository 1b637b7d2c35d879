/* The arguments of a call that has not returned, from the machine code that carries it out.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_ARGUMENTS_H
#define INSPECT_MPI_ARGUMENTS_H

#include "call.h"
#include "inspect/flow/flow.h"
#include "library.h"

enum { PML_FUNCTION_COUNT = 17 };

/* What the readers of one rank share. */
struct mpi_reading {
    const struct snapshot *snapshot;
    const struct session *session;
    struct report *report;
    enum mpi_abi_id abi;
    ompd_addr_t pml_functions[PML_FUNCTION_COUNT]; /* `mca_pml`, in Open MPI 4 */
    /* These two are NULL during the stop, when memory is read only for the host to keep. */
    const pending_calls_t *calls;
    struct flow *flow;
};

/* Adds the communicator, peer, tag and root to a call's wait, as far as they can be had. */
void arguments_fill_wait(const struct mpi_reading *reading, const struct pending_call *call);
/* The requests that a call like MPI_Waitall was given, which the caller frees; none if they are not
   known. */
addresses_t arguments_requests(const struct mpi_reading *reading, const struct pending_call *call);

/* For the stop, when no arguments are known yet: has the host keep each array of requests that a
   thread in the MPI library points to. */
void arguments_keep_requests(const struct mpi_reading *reading,
                             bool (*is_request)(uint64_t handle, void *data), void *data);

#endif
