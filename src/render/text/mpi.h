/* A rank's message queues as text.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_MPI_H
#define RENDER_TEXT_MPI_H

#include "render/common/describe.h"

/* Lists them by communicator; nothing for a process without MPI. */
void text_mpi_queues(struct writer *out, const struct report *report);

#endif
