/* What the MPI preload of `ompstack run` has recorded: calls, requests, communicators and counts.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_RECORDS_H
#define INSPECT_MPI_RECORDS_H

#include "inspect/snapshot/snapshot.h"

/* It comes after the reader of the library itself, and leaves a probe's report alone. */
extern const struct inspect_reader mpi_records_reader;

/* The little that a watcher needs of a rank. */
struct rank_probe {
    ompd_addr_t counter; /* of 64 bits, which grow with each call; 0 if its MPI is not recorded */
    uint64_t calls;      /* their value */
    uint32_t size;       /* of MPI_COMM_WORLD; 0 until MPI has started */
    bool waits;          /* a thread is in a call that needs another rank, until that changes */
};

struct rank_probe records_probe(const struct snapshot *snapshot);

#endif
