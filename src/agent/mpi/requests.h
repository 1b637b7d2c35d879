/* The recorders of calls that start, cancel and free requests.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_REQUESTS_H
#define AGENT_MPI_REQUESTS_H

#include "operations.h"

int record_start(const struct call *call, word *a);
int record_release(const struct call *call, word *a);

/* During an update, which it interrupts to ask the library. */
bool request_was_cancelled(word status);

INLINE int count_of_requests(const struct call *call, const word *a)
{
    return call->is.traits & HAS_ARRAY ? (int)a[1] : 1;
}

#endif
