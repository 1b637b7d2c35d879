/* Which MPI a process has loaded, and what its launcher has told it.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_LIBRARY_H
#define INSPECT_MPI_LIBRARY_H

#include "inspect/snapshot/session.h"
#include "report/mpi_abi.h"

/* Of the session's MPI library, which it must have. */
enum mpi_abi_id mpi_library_abi(const struct session *session);
/* Sets the job, the rank and the size, as far as the environment gives them. */
void mpi_read_environment(const struct session *session, struct report *report);

#endif
