/* The recorders of calls that send, receive and probe, or make a request to.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_MESSAGES_H
#define AGENT_MPI_MESSAGES_H

#include "operations.h"

INLINE struct operation_record message_of(const struct call *call, const word *a)
{
    struct operation_record operation = {.call = call->id, .flags = call->flags};
    if (call->is.destination)
        add_send(&operation, a[call->is.destination], a[call->is.destination + 1]);
    if (call->is.source)
        add_receive(&operation, a[call->is.source], a[call->is.source + 1]);
    return operation;
}

/* Gives the status of a call that takes it last, which is `spare` if the program wants none and
   the records do. */
INLINE word lend_status(const struct operation_record *operation, const struct call *call, word *a,
                        struct status *spare)
{
    word *status = &a[call->is.arguments];
    if (*status == library.abi.status_ignore && needs_status(operation))
        *status = (word)spare;
    return *status;
}

/* It does not wait, so one update will do. */
INLINE int record_request(const struct call *call, const word *a)
{
    struct operation_record operation = message_of(call, a);
    int error = forward(call, a);
    if (!may_record())
        return error;
    if (call->is.destination && needs_status(&operation))
        doubt(DOUBT_UNSEEN); /* MPICH leaves the status of MPI_Isendrecv's request empty */
    begin_update();
    records.calls++;
    if (UNLIKELY(error)) {
        doubt(DOUBT_FAILED);
    } else if ((operation.communicator = communicator_use(handle_of(a[call->is.communicator])))) {
        if (!(operation.flags & REQUEST_PERSISTENT))
            count_send(&operation);
        request_add(&operation, handle_at(a[call->is.request], 0));
        communicator_release(operation.communicator);
    }
    end_update();
    return error;
}

INLINE int record_message(const struct call *call, word *a)
{
    struct operation_record operation = message_of(call, a);
    if (!enter(&operation, a[call->is.communicator]))
        return forward(call, a);
    struct status spare;
    word status = call->is.source ? lend_status(&operation, call, a, &spare) : 0;
    return leave(&operation, forward(call, a), 0, status);
}

/* source, tag, communicator, flag, message, status */
INLINE int record_improbe(const struct call *call, word *a)
{
    struct operation_record operation = message_of(call, a);
    struct status spare;
    word status = lend_status(&operation, call, a, &spare);
    int error = FORWARD(6);
    if ((error || *(const int *)a[4]) && enter(&operation, a[3]))
        leave(&operation, error, 0, status);
    return error;
}

#endif
