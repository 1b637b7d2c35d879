/* Reads the receives and the unexpected messages that MPICH matches itself, which are those of
   shared memory.  It leaves the others to UCX or libfabric, and keeps no tag of a send.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_MPICH_QUEUES_H
#define INSPECT_MPI_MPICH_QUEUES_H

#include "mpich.h"

/* Lists them if each pending receive is one of those, and marks them with the threads that wait.
   The waits must have their arguments by now. */
void mpich_read_queues(const struct mpich *mpich);

#endif
