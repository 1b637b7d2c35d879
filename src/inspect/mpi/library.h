/* Which MPI a process has loaded, and what its launcher has told it.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_LIBRARY_H
#define INSPECT_MPI_LIBRARY_H

#include "memory.h"
#include "report/mpi_abi.h"

/* Of the session's MPI library, which it must have. */
enum mpi_abi_id mpi_library_abi(const struct session *session);
bool mpi_library_is_like_mpich(const struct session *session);
/* From a variable that holds MPI_THREAD_SINGLE or another of those. */
enum thread_level mpi_thread_level_at(const struct session *session, ompd_addr_t address);
/* The address of `environ`, or 0.  The search is too slow for the stop. */
ompd_addr_t mpi_find_environment(const struct session *session);
/* Sets the job, the rank and the size, as far as the environment gives them. */
void mpi_read_environment(const struct session *session, struct report *report);

#endif
