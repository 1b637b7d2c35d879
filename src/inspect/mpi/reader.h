/* Reads an MPI library's own structures, with no help from a preload.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_READER_H
#define INSPECT_MPI_READER_H

#include "inspect/snapshot/snapshot.h"

/* All that can be done before the stop. */
void mpi_prepare(struct session *session);

/* It follows the reader of the C library's waits, some of which it replaces. */
extern const struct inspect_reader mpi_reader;

/* Gives each wait in MPI its words and its site, whichever reader has made it. */
void mpi_describe_waits(struct report *report);

#endif
