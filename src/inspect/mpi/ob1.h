/* Reads the queues and counters of ob1, the layer with which Open MPI matches messages itself.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_OB1_H
#define INSPECT_MPI_OB1_H

#include "open_mpi.h"

enum queue { QUEUE_SENDS, QUEUE_RECEIVES, QUEUE_UNEXPECTED, QUEUE_COLLECTIVES };

struct ob1_request {
    enum queue queue;
    struct mpi_request facts;
    int32_t tag;    /* as it is stored: negative for a collective's */
    uint64_t order; /* among those of its queue and communicator */
    /* An ompi_wait_sync_t on the stack of the thread that waits for it, if that uses one. */
    ompd_addr_t sync;
};

struct ob1 {
    VECTOR(struct ob1_request) requests; /* by communicator and order */
    struct map request_by_handle;
    VECTOR(struct mpi_channel) channels;
    bool all_channels;
    bool all_collectives;
};

/* False under another pml, or unless every list is whole.  Release is due either way. */
bool ob1_read(struct ob1 *ob1, struct open_mpi *open_mpi);
void ob1_release(struct ob1 *ob1);
/* NULL unless `handle` is a request that is pending. */
struct ob1_request *ob1_find(const struct ob1 *ob1, ompd_addr_t handle);
/* Copies the lists into the report. */
void ob1_publish(const struct ob1 *ob1, struct report *report);

/* Whether `handle` is MPI_REQUEST_NULL, or a persistent request that has not been started. */
bool ob1_is_inactive(struct opal *opal, ompd_addr_t handle);

#endif
