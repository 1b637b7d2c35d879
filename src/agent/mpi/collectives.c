/* SPDX-License-Identifier: MIT */
#include "collectives.h"

static void note_made(const struct call *call, const word *a,
                      const struct operation_record *operation)
{
    /* The new communicator is the last argument, or the one before a request. */
    uint64_t handle = handle_at(a[call->is.arguments - (call->is.request ? 1 : 0)], 0);
    if (handle == library.no_communicator)
        return;
    bool is_copy = call->id == ID_Comm_dup || call->id == ID_Comm_dup_with_info
                   || call->id == ID_Comm_idup || call->id == ID_Comm_idup_with_info;
    if (call->flags & REQUEST_COLLECTIVE)
        communicator_derive(operation, handle, is_copy);
    else /* only the leaders need agree on the tag of MPI_Intercomm_create */
        communicator_gather(handle, call->id == ID_Comm_create_group ? (int)a[3] : 0);
}

int record_making(const struct call *call, word *a)
{
    struct operation_record operation = collective_of(call, a);
    if (!enter(&operation, a[call->is.communicator]))
        return forward(call, a);
    int error = forward(call, a);
    if (!error)
        note_made(call, a, &operation);
    return leave(&operation, error, a[call->is.request], 0);
}
