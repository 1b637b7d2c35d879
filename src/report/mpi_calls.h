/* What the MPI standard says of each call.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_MPI_CALLS_H
#define REPORT_MPI_CALLS_H

#include "mpi.h"

enum call_trait {
    HAS_LARGE = 1 << 0,         /* it has a twin for large counts, whose name ends in _c */
    HAS_ARRAY = 1 << 1,         /* of requests */
    IS_SYNCHRONOUS = 1 << 2,    /* a send that does not complete before it is received */
    IS_PERSISTENT = 1 << 3,     /* its request does nothing before MPI_Start */
    IS_PROBE = 1 << 4,          /* it looks for a message, and does not receive it */
    NEEDS_ALL = 1 << 5,         /* no member completes it before all have entered it */
    STARTS_COLLECTIVE = 1 << 6, /* a non-blocking one */
    MAKES_COMMUNICATOR = 1 << 7,
    /* Whose data a member of a collective needs, unless that is empty. */
    COMBINES_ALL = 1 << 16, /* everybody's */
    TO_ROOT = 1 << 17,      /* the root needs everybody's */
    FROM_ROOT = 1 << 18     /* the root's */
};

/* A line of mpi_calls.def. */
struct mpi_call {
    const char *name; /* "MPI_Recv" */
    enum call_class class;
    uint8_t arguments;
    uint8_t communicator;
    uint8_t destination;
    uint8_t source;
    uint8_t root;
    uint8_t request;
    unsigned traits;
};

/* `name` is a C name, with _c or without, or NULL.  Gives NULL if the call is not listed. */
const struct mpi_call *mpi_call_find(const char *name);
/* The call that a symbol of Fortran's bindings stands for, such as "pmpi_recv_f08_", or NULL. */
const struct mpi_call *mpi_call_of_binding(const char *symbol);

#endif
