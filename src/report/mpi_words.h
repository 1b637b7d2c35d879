/* The words for what a rank waits for.  Each text lives in `arena`, or as long as the report.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_MPI_WORDS_H
#define REPORT_MPI_WORDS_H

#include "report.h"

/* "ranks 0-3", "ranks 2,0", in their own order; NULL if they are not known. */
const char *mpi_group_words(struct arena *arena, const mpi_group_t *group);
/* Its name, or else "communicator 3". */
const char *mpi_communicator_name(struct arena *arena, const struct mpi_communicator *communicator);
/* Its name, or else "communicator 3 (ranks 2,0)". */
const char *mpi_communicator_words(struct arena *arena,
                                   const struct mpi_communicator *communicator);
/* "from rank 1, tag 7", where `direction` is "from"; as much of it as is known, or "". */
const char *mpi_peer_words(struct arena *arena, const struct mpi_envelope *envelope,
                           const char *direction);
/* Of a thread with a wait of kind WAIT_MPI: "in MPI_Recv from rank 1, tag 7, on MPI_COMM_WORLD". */
const char *mpi_wait_words(struct report *report, const struct report_thread *thread);

#endif
