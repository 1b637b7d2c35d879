/* Reads the state and the communicators of MPICH 4 and 5.  Its objects start with their own handles
   and say no more of themselves, so a layout is checked on the predefined communicators.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_MPICH_H
#define INSPECT_MPI_MPICH_H

#include "arguments.h"

struct mpich_communicator {
    ompd_addr_t address;
    int32_t context; /* of the messages that it receives; a collective's have the next one */
};

struct mpich {
    const struct mpi_reading *reading;
    char version[16];
    VECTOR(struct mpich_communicator) communicators; /* with the report's indexes */
    bool all_communicators;
};

/* Looks for what a stripped library has no symbols for, which is too slow for the stop. */
void mpich_prepare(struct session *session);
/* Fills in the report's `mpi`.  The caller frees the items of `communicators`. */
void mpich_read(struct mpich *mpich, const struct mpi_reading *reading);

/* Lists the objects of a pool that are in use, if they are of this size.  True if the pool's own
   count says that those are all. */
bool mpich_read_pool(const struct session *session, ompd_addr_t pool, uint64_t size,
                     addresses_t *objects);

#endif
