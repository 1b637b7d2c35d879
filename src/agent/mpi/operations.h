/* Recording one call: its beginning, its request and its end.  All of it is inlined, since it is
   what each call of the program pays for.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_OPERATIONS_H
#define AGENT_MPI_OPERATIONS_H

#include "communicators.h"

/* Room for the status of any ABI. */
struct status {
    _Alignas(uint64_t) int32_t ints[8];
};

extern HIDDEN uint32_t request_count;
extern HIDDEN uint32_t status_needs; /* active requests whose outcome only a status tells */

/* False if the call is to go unrecorded: in a signal handler that has interrupted an update. */
INLINE bool may_record(void)
{
    if (UNLIKELY(self.is_updating)) {
        doubt(DOUBT_UNSEEN);
        return false;
    }
    if (UNLIKELY(!self.record) && !state_add_thread())
        return false;
    if (UNLIKELY(records.phase == RECORD_NOT_STARTED))
        communicators_start();
    return true;
}

/* ---- Operations ---- */

INLINE void add_send(struct operation_record *operation, word destination, word tag)
{
    operation->destination = (int)destination;
    operation->send_tag = (int)tag;
    if ((int)destination >= 0)
        operation->flags |= REQUEST_SEND;
}

INLINE void add_receive(struct operation_record *operation, word source, word tag)
{
    operation->source = (int)source == library.abi.any_source ? RECORD_ANY : (int)source;
    operation->receive_tag = (int)tag == library.abi.any_tag ? RECORD_ANY : (int)tag;
    if ((int)source != library.abi.proc_null)
        operation->flags |= REQUEST_RECEIVE;
}

INLINE bool needs_status(const struct operation_record *operation)
{
    return operation->flags & REQUEST_RECEIVE
           && (operation->source == RECORD_ANY || operation->receive_tag == RECORD_ANY
               || operation->flags & REQUEST_CANCELLED);
}

/* During an update. */
INLINE void count_send(const struct operation_record *operation)
{
    if (operation->flags & REQUEST_SEND)
        channel_for(operation->communicator, operation->destination, operation->send_tag)->sent++;
}

/* During an update.  `status` is 0 if there is none. */
INLINE void count_receive(const struct operation_record *operation, word status)
{
    if (!(operation->flags & REQUEST_RECEIVE))
        return;
    int32_t source = operation->source;
    int32_t tag = operation->receive_tag;
    if (needs_status(operation)) {
        if (UNLIKELY(!status))
            return doubt(DOUBT_UNSEEN);
        source = ((const int32_t *)status)[library.abi.status_source];
        tag = ((const int32_t *)status)[library.abi.status_source + 1];
    }
    channel_for(operation->communicator, source, tag)->received++;
}

/* ---- Requests, during an update ---- */

INLINE bool has_no_record(uint64_t handle)
{
    return handle == records.no_request
           || (handle & records.complete_mask) == records.complete_value;
}

/* Where the request is linked that had `handle` when the count of calls was `time`, or NULL. */
INLINE struct request_record **request_find(uint64_t handle, uint64_t time)
{
    if (has_no_record(handle))
        return NULL;
    struct request_record **link = &request_buckets[bucket_of(handle, REQUEST_BUCKET_BITS)];
    while (*link && UNLIKELY((*link)->handle != handle || (*link)->made > time))
        link = &(*link)->next;
    return *link ? link : NULL;
}

INLINE void request_add(const struct operation_record *operation, uint64_t handle)
{
    if (has_no_record(handle)) {
        count_receive(operation, 0);
        return;
    }
    struct request_record *request =
        request_count < RECORDS_MAX_REQUESTS ? take_block(sizeof *request) : NULL;
    if (UNLIKELY(!request))
        return doubt(DOUBT_FULL);
    struct request_record **bucket = &request_buckets[bucket_of(handle, REQUEST_BUCKET_BITS)];
    *request = (struct request_record){records.calls, *bucket, handle, *operation};
    *bucket = request;
    operation->communicator->users++;
    request_count++;
    status_needs += needs_status(operation) && !(operation->flags & REQUEST_INACTIVE);
}

INLINE void request_remove(struct request_record **link)
{
    struct request_record *request = *link;
    *link = request->next;
    communicator_release(request->operation.communicator);
    give_block(request, sizeof *request);
    request_count--;
}

/* ---- Calls on a communicator ---- */

/* Whether the call is recorded, so that `leave` is due. */
INLINE bool enter(struct operation_record *operation, word communicator)
{
    if (!may_record())
        return false;
    begin_update();
    operation->communicator = communicator_use(handle_of(communicator));
    if (operation->communicator) {
        if (operation->flags & REQUEST_COLLECTIVE)
            operation->sequence = ++operation->communicator->collectives;
        count_send(operation);
        self.record->operation = *operation;
        self.record->awaited_count = 0;
        records.calls++;
    }
    end_update();
    return operation->communicator;
}

/* During an update.  If this call was made within another, by a callback, the thread is from now on
   in none that is known: the outer one might as well have been left by longjmp. */
INLINE void note_return(int error)
{
    self.record->operation.call = NO_CALL;
    if (UNLIKELY(error))
        doubt(DOUBT_FAILED);
}

/* `request` is where a call that does not block has put its handle, or 0. */
INLINE int leave(const struct operation_record *operation, int error, word request, word status)
{
    begin_update();
    note_return(error);
    records.calls++;
    if (!error && request)
        request_add(operation, handle_at(request, 0));
    else if (!error && !(operation->flags & REQUEST_PROBE))
        count_receive(operation, status);
    communicator_release(operation->communicator);
    end_update();
    return error;
}

#endif
