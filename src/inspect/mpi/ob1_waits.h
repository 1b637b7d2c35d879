/* Which thread waits for which of ob1's requests.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_OB1_WAITS_H
#define INSPECT_MPI_OB1_WAITS_H

#include "arguments.h"
#include "ob1.h"

/* Marks the requests with their threads, and completes the waits.  It does neither, and fails, if a
   thread is in the middle of changing the queues: they may then be whole and yet lack a message. */
bool ob1_link_waits(struct ob1 *ob1, struct open_mpi *open_mpi, const struct mpi_reading *reading);
/* During the stop: has the host keep the memory that ob1_link_waits needs besides the lists. */
void ob1_keep_waits(const struct ob1 *ob1, struct open_mpi *open_mpi,
                    const struct mpi_reading *reading);

#endif
