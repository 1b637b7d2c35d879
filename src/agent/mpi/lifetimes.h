/* The recorders of calls that start and end MPI, and name and free communicators.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_LIFETIMES_H
#define AGENT_MPI_LIFETIMES_H

#include "calls.h"

int record_init(const struct call *call, word *a);
int record_finalize(const struct call *call, word *a);
int record_set_name(const struct call *call, word *a);
int record_comm_free(const struct call *call, word *a);

#endif
