/* The recorders of collectives, and of the calls that make a communicator.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_COLLECTIVES_H
#define AGENT_MPI_COLLECTIVES_H

#include "operations.h"

/* On an intercommunicator, a root may be a negative constant. */
INLINE struct operation_record collective_of(const struct call *call, const word *a)
{
    int root = (int)a[call->is.root];
    return (struct operation_record){.call = call->id,
                                     .flags = call->flags,
                                     .source = call->is.root && root >= 0 ? root : RECORD_NONE};
}

INLINE int record_collective(const struct call *call, word *a)
{
    struct operation_record operation = collective_of(call, a);
    if (!enter(&operation, a[call->is.communicator]))
        return forward(call, a);
    return leave(&operation, forward(call, a), a[call->is.request], 0);
}

int record_making(const struct call *call, word *a);

#endif
