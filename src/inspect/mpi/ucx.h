/* What Open MPI has asked UCX to receive.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_UCX_H
#define INSPECT_MPI_UCX_H

#include "arguments.h"

/* Adds the source and the tag to the wait of an MPI_Recv whose communicator is known. */
void ucx_fill_wait(const struct mpi_reading *reading, const struct pending_call *call);

#endif
