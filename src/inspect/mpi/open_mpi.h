/* Reads the state and the communicators of Open MPI 4 and 5, whatever carries its messages.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_OPEN_MPI_H
#define INSPECT_MPI_OPEN_MPI_H

#include "opal.h"

/* What ob1's reader needs of a communicator. */
struct open_mpi_communicator {
    ompd_addr_t matching; /* its mca_pml_ob1_comm_t; 0 under another pml */
    bool unordered;       /* its messages may overtake each other, and are not numbered */
};

struct open_mpi {
    struct opal opal;
    struct report *report;
    int32_t major;
    VECTOR(struct open_mpi_communicator) communicators; /* with the report's indexes */
    struct map index_by_handle;
    bool all_communicators; /* none that can carry messages was left out */
    /* What carries out the collectives of MPI_COMM_WORLD: pointers, some of them to modules. */
    ompd_addr_t collectives;
};

/* Fills in `report->mpi`.  Release is due even if little could be read. */
void open_mpi_read(struct open_mpi *open_mpi, const struct session *session, struct report *report);
void open_mpi_release(struct open_mpi *open_mpi);

#endif
