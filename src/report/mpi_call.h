/* Finds the MPI call in a stack.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_MPI_CALL_H
#define REPORT_MPI_CALL_H

#include "report.h"

/* The index of the frame that render_mpi_call names, or `frame_count` if there is none. */
size_t mpi_call_frame(const struct report_thread *thread);

#endif
